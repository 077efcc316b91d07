"""Grafana's JSON for panels, variables and their layout."""

from string import ascii_uppercase

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
ROWS_SHOWN = 100


def panel(type_, title, description, queries, *, width, height=8, unit="short", defaults=None, **fields):
    mode = {"instant": True, "range": False} if type_ in ("stat", "table") else {"range": True}
    targets = [
        {"refId": ref, "datasource": _SOURCE, "expr": expr, "legendFormat": legend, **mode}
        | ({"format": "table"} if type_ == "table" else {})
        for ref, (legend, expr) in zip(ascii_uppercase, queries.items(), strict=False)
    ]
    return {
        "type": type_,
        "title": title,
        "description": description,
        "datasource": _SOURCE,
        "gridPos": {"w": width, "h": height},
        "fieldConfig": {"defaults": {"unit": unit, **(defaults or {})}, "overrides": []},
        "targets": targets,
        **fields,
    }


def stat(title, description, expr, *, legend="", width=4, unit="short", steps=(("blue", None),), **defaults):
    thresholds = {"mode": "absolute", "steps": [{"color": color, "value": at} for color, at in steps]}
    return panel(
        "stat",
        title,
        description,
        {legend: expr},
        width=width,
        height=4,
        unit=unit,
        defaults={"thresholds": thresholds, **defaults},
        options={
            "reduceOptions": {"calcs": ["lastNotNull"]},
            "graphMode": "none",
            "textMode": "value_and_name" if legend else "value",
        },
    )


def graph(title, description, queries, *, width=8, unit="short", stacked=False):
    custom = {"fillOpacity": 30 if stacked else 0, "stacking": {"mode": "normal" if stacked else "none"}}
    defaults = {"min": 0, "custom": custom}
    return panel("timeseries", title, description, queries, width=width, unit=unit, defaults=defaults)


def table(title, description, columns, *, width=12, unit="short", descending=True):
    """`columns` are queries with the same labels. The first one sorts the rows."""
    values = [f"Value #{ref}" for ref in ascii_uppercase] if len(columns) > 1 else ["Value"]
    organize = {"excludeByName": {"Time": True}, "renameByName": dict(zip(values, columns, strict=False))}
    return panel(
        "table",
        title,
        description,
        columns,
        width=width,
        unit=unit,
        transformations=[{"id": "merge", "options": {}}, {"id": "organize", "options": organize}],
        options={"sortBy": [{"displayName": next(iter(columns)), "desc": descending}]},
    )


def label_table(title, description, expr, *, width=8):
    """A table of labels, for series whose value is always 1."""
    labels = table(title, description, {title: f"topk({ROWS_SHOWN}, {expr})"}, width=width)
    labels["transformations"][-1]["options"]["excludeByName"]["Value"] = True
    return labels


def with_unit(of, column, unit):
    override = {"matcher": {"id": "byName", "options": column}, "properties": [{"id": "unit", "value": unit}]}
    of["fieldConfig"]["overrides"].append(override)
    return of


def laid_out(sections):
    panels, y = [], 0
    for title, section in sections.items():
        row = {"type": "row", "title": title, "collapsed": False, "gridPos": {"w": 24, "h": 1}}
        x = 0
        for each in (row, *section):
            panels.append({"id": len(panels) + 1, **each, "gridPos": {**each["gridPos"], "x": x, "y": y}})
            x = (x + each["gridPos"]["w"]) % 24
            y += 0 if x else each["gridPos"]["h"]
    return panels


def variable(name, selector, **fields):
    query = f"label_values({selector}, {name})"
    return {
        "name": name,
        "type": "query",
        "datasource": _SOURCE,
        "query": query,
        "refresh": 2,
        "sort": 1,
        **fields,
    }
