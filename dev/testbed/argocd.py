"""The shipped argocd-cm scripts, run under Lua 5.1 with no more than Argo CD's sandbox offers."""

from pathlib import Path

import yaml
from lupa import lua51

FOLDER = Path(__file__).parents[2] / "gitops" / "argocd"
PATCH = FOLDER / "argocd-cm.yaml"

# Argo CD opens the base, package and table libraries, and has os.time and os.date behind require.
_SANDBOX = """
local safe_os = {time = os.time, date = os.date}
debug.setmetatable("", nil)
for _, name in ipairs({"string", "math", "os", "io", "debug", "coroutine", "python"}) do
  _G[name], package.loaded[name] = nil, nil
end
package.path, package.cpath = "", ""
package.preload.os = function() return safe_os end
"""


def run(script, obj):
    lua = lua51.LuaRuntime(register_eval=False, register_builtins=False)
    lua.execute(_SANDBOX)
    lua.globals().obj = lua.table_from(obj, recursive=True)
    return _plain(lua.execute(script))


def health(obj):
    result = run(_setting("health", obj), obj)
    return result["status"], result["message"]


def offers(obj, action):
    return not run(yaml.safe_load(_setting("actions", obj))["discovery.lua"], obj)[action]["disabled"]


def action_patch(obj, action):
    """What Argo CD sends: the merge patch from the live object to the one that the script returns."""
    definitions = yaml.safe_load(_setting("actions", obj))["definitions"]
    [script] = [each["action.lua"] for each in definitions if each["name"] == action]
    return _merge_patch(run("return obj", obj), run(script, obj))


def _setting(type_, obj):
    group = obj["apiVersion"].partition("/")[0]
    return yaml.safe_load(PATCH.read_text())["data"][f"resource.customizations.{type_}.{group}_{obj['kind']}"]


def _plain(value):
    if lua51.lua_type(value) != "table":
        return value
    if len(value):
        return [_plain(value[index + 1]) for index in range(len(value))]
    return {key: _plain(each) for key, each in value.items()}


def _merge_patch(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {
        key: _merge_patch(old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)
    }
