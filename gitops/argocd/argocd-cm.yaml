# A patch for Argo CD's settings. Do not `kubectl apply` it, which could remove your other keys:
#   kubectl -n argocd patch configmap argocd-cm --patch-file gitops/argocd/argocd-cm.yaml
# The scripts need no useOpenLibs. docs/gitops.md says what each state shows.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.tiergate.dev_AgentTier: |
    local status = obj.status or {}
    if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the tiergate operator to see this generation."}
    end
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end
    local function says(name)
      return conditions[name].reason .. ": " .. conditions[name].message
    end

    -- What is in service comes before a change that is on its way.
    if conditions.Reachable ~= nil and conditions.Reachable.status == "False" then
      return {status = "Degraded", message = says("Reachable")}
    end
    if holds("Stalled") then
      return {status = "Degraded", message = says("Stalled")}
    end
    if holds("Reconciling") then
      return {status = "Progressing", message = says("Reconciling")}
    end
    if not holds("Ready") or conditions.Verified == nil then
      return {status = "Progressing", message = "Waiting for the tiergate operator's conditions."}
    end
    -- The model in service is known not to be good enough, or not to be there.
    local bad = {ReverifyFailed = true, KnownFailure = true, NoFallback = true}
    if bad[conditions.Verified.reason] then
      return {status = "Degraded", message = says("Verified")}
    end
    if holds("Retiring") and conditions.Retiring.reason == "ModelRetired" then
      return {status = "Degraded", message = says("Retiring")}
    end
    local message = conditions.Ready.message
    if not holds("Verified") then
      message = message .. " " .. says("Verified")
    end
    for _, name in ipairs({"Retiring", "Weakened"}) do
      if holds(name) then
        message = message .. " " .. says(name)
      end
    end
    return {status = "Healthy", message = message}

  resource.customizations.actions.tiergate.dev_AgentTier: |
    discovery.lua: |
      local status = obj.status or {}
      local reasons = {}
      for _, condition in ipairs(status.conditions or {}) do
        reasons[condition.type] = condition.reason
      end
      local phase = (status.lastRun or {}).phase
      local running = phase == "Pending" or phase == "Running"
      local ended = {EvalFailed = true, EvalInconclusive = true, EvalError = true}
      local has_evidence_to_renew = reasons.Ready == "Applied" and reasons.Verified ~= "NoEvidenceNeeded"
      local useful = ended[reasons.Ready or ""] or has_evidence_to_renew
      return {rerun = {disabled = running or not useful, displayName = "Run the eval again"}}
    definitions:
      - name: rerun
        action.lua: |
          local os = require("os")
          obj.metadata.annotations = obj.metadata.annotations or {}
          -- The clock has whole seconds only. The resourceVersion changes with each write.
          obj.metadata.annotations["tiergate.dev/rerun"] =
            "argocd-" .. os.date("!%Y-%m-%dT%H:%M:%SZ") .. "-" .. obj.metadata.resourceVersion
          return obj

  resource.customizations.health.tiergate.dev_EvalSet: |
    local status = obj.status or {}
    if status.observedGeneration ~= nil and status.observedGeneration == obj.metadata.generation then
      -- Exactly one of the three is true.
      local health = {Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded"}
      for _, condition in ipairs(status.conditions or {}) do
        if condition.status == "True" and health[condition.type] then
          return {status = health[condition.type], message = condition.reason .. ": " .. condition.message}
        end
      end
    end
    return {status = "Progressing", message = "Waiting for the tiergate operator to see this generation."}

  resource.customizations.health.tiergate.dev_TierCatalog: |
    local status = obj.status or {}
    if status.observedGeneration ~= nil and status.observedGeneration == obj.metadata.generation then
      -- Exactly one of the three is true.
      local health = {Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded"}
      for _, condition in ipairs(status.conditions or {}) do
        if condition.status == "True" and health[condition.type] then
          return {status = health[condition.type], message = condition.reason .. ": " .. condition.message}
        end
      end
    end
    return {status = "Progressing", message = "Waiting for the tiergate operator to see this generation."}

  resource.customizations.health.tiergate.dev_TierTrial: |
    local status = obj.status or {}
    if status.observedGeneration ~= nil and status.observedGeneration == obj.metadata.generation then
      -- Exactly one of the three is true. A trial that recommends nothing is Ready too.
      local health = {Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded"}
      for _, condition in ipairs(status.conditions or {}) do
        if condition.status == "True" and health[condition.type] then
          return {status = health[condition.type], message = condition.reason .. ": " .. condition.message}
        end
      end
    end
    return {status = "Progressing", message = "Waiting for the tiergate operator to see this generation."}

  resource.customizations.health.tiergate.dev_Failover: |
    -- It has no status: each AgentTier shows what it does to that agent.
    return {status = "Healthy", message = "Agents avoid " .. obj.spec.endpoint .. " until " .. obj.spec["until"] .. "."}

  resource.customizations.health.tiergate.dev_EvalRun: |
    -- A run is its AgentTier's child, so an old failure does not count toward the Application's health.
    local health = {
      Pending = "Progressing",
      Running = "Progressing",
      Passed = "Healthy",
      Failed = "Degraded",
      Inconclusive = "Degraded",
      Error = "Degraded",
      Superseded = "Suspended",
    }
    local status = obj.status or {}
    local phase = status.phase or "Pending"
    local message = phase
    if status.message ~= nil and status.message ~= "" then
      message = message .. ": " .. status.message
    end
    if phase == "Running" and status.progress ~= nil then
      message = message .. " (" .. status.progress.done .. " of " .. status.progress.total .. " answers)"
    end
    return {status = health[phase] or "Unknown", message = message}
