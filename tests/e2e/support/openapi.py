"""The API's OpenAPI description. Routes are listed here, and their fields are taken from real answers."""

# A field that was null in every answer is a number, unless it is one of these.
TEXTS = """label seen_by
limit_summary sweep node_fault place nearest_place
address alias error fault genv_environment gpu instance_id instance_name instance_type mig_profile
mig_uuid namespace note reason role scheduler_state state store_error user zone name group workload
cluster maintenance config_id serial job_number by node vbios clique cause comparison finding
prices_error issuer scheduler selector ask_for warning sign_out_url subject notice parent token_id""".split()
PERIOD = {
    "from": "The start, in Unix seconds or as a date",
    "to": "The end; now unless given",
    "since": "The start, as in 7d",
    "month": "In place of those: 2026-03, this or last, in the hub's time zone",
}
LIST = {
    "limit": "How many items; 1,000 unless given. A CSV with no limit or offset has all",
    "offset": "How many to skip",
    "sort": "A field, with - before it for descending",
    "fields": "Only these fields, parted by commas",
    "format": "json, or csv for a spreadsheet",
    "q": "Only items that mention this text. Any field is a filter too, also with .min, .like or .has",
    "search": "Only items with this in their name or number, the nearest first",
    "values": "In place of the items, each value of this field and its count",
}
OF_CLUSTER = {"cluster": "Only this cluster's"}
HISTORY = {
    "metric": "A numeric field of gpus, nodes, cluster or quotas",
    "step": "Seconds between points",
    "stat": "mean, min or max",
    "by": "node, for a node's sum in place of its GPUs; "
    "spread, for the median, p10 and p90 of more than eight; "
    "rows, for at most 64 rows of GPUs, each with its least value. The last two add `gpus` and `gpus_read`",
    "named": "With spread or rows, a GPU as NODE:INDEX that keeps an item of its own; may repeat",
} | {name: f"Only this {name}" for name in "node gpu workload user group cluster quota resource".split()}
ANSWER = {
    "type": "object",
    "properties": {
        "note": {"type": "string"},
        "by": {"type": "string"},
        "seconds": {"type": "number"},
        "until": {"type": ["number", "string"]},
    },
}
TOKEN = {
    "type": "object",
    "properties": {"user": {"type": "string"}, "note": {"type": "string"}, "seconds": {"type": "number"}},
}
PLAN = {
    "type": "object",
    "required": ["nodes"],
    "properties": {
        "nodes": {"type": ["array", "string"], "description": "Names, or text such as gpu[03-06]"},
        "from": {"type": ["number", "string"], "description": "Now unless given"},
        "until": {"type": ["number", "string"]},
        "for": {"type": "string", "description": "In place of until, as in 2h"},
        "note": {"type": "string"},
    },
}
CREDIT = {
    "type": "object",
    "required": ["note"],
    "properties": {
        "note": {"type": "string", "description": "Why"},
        "group": {"type": "string"},
        "amount": {"type": ["number", "string"], "description": "With group; below 0 for a charge"},
        "cluster": {"type": "string", "description": "With group; else where it last ran"},
        "workload": {"type": "string", "description": "In place of group: the job to refund"},
        "to_group": {"type": "string", "description": "With group or workload: who is charged instead"},
        "reprice": {"type": "string", "description": "In place of group: a closed month whose price changed"},
        "undo": {"type": "integer", "description": "In place of group: a credit's id"},
        "month": {"type": "string", "description": "Of the statement; else the first that is open"},
        "preview": {"type": "boolean", "description": "Give nothing, and say what would be given"},
    },
}
BODIES = {
    "credits": ("What to give, and why", CREDIT),
    "findings": ("Why, and for how long", ANSWER),
    "incidents": ("Why, and for how long", ANSWER),
    "maintenance": ("The plan", PLAN),
    "tokens": ("Whose, what for, and how long it lasts", TOKEN),
}
ROUTES = {
    "cluster": ("Totals for the fleet", OF_CLUSTER),
    "nodes": ("Machines", LIST | {"source": "Only those that the source of this name tells of"}),
    "gpus": (
        "Devices and MIG slices",
        LIST | {"by": "device, for each device once, as `cluster` counts them"},
    ),
    "processes": ("Processes on GPUs", LIST),
    "workloads": (
        "What holds GPUs; with a period, those of the past too",
        LIST
        | PERIOD
        | {"gpu": "Only those that held the GPU of this UUID"}
        | {"pod": "Only present work with a pod that has this in its name"}
        | {"fold": "true, for one item for the tasks of each Slurm array"},
    ),
    "workloads/{id}": (
        "One workload's report card",
        {"at": "The run that had begun by this time, in Unix seconds"},
    ),
    "sweeps/{id}": ("A Slurm array or an indexed Job: its tasks, its failures and its cost", {}),
    "services": (
        "Each model that each workload serves, with its tokens and their cost; over 7 days unless given",
        {"by": "gpu_model, for each model on each model of GPU, the cheapest first"}
        | OF_CLUSTER
        | LIST
        | PERIOD,
    ),
    "services/{id}": (
        "One workload's service, with its replicas and its hours",
        {"model": "Which, if it serves several"} | PERIOD,
    ),
    "users": ("What each user holds", LIST | OF_CLUSTER),
    "users/{id}/traces": (
        "What forgetting a person would touch",
        {"with_group": "true, to include a group of that name whose work has no known user"},
    ),
    "POST users/{id}/forget": ("Replace a departed person's name, and keep the totals", {}),
    "groups": ("What each group holds", LIST | OF_CLUSTER),
    "quotas": ("Quotas and their use", LIST),
    "findings": ("Open findings; with a period or state=all, closed ones too", LIST | PERIOD),
    "POST findings/{id}/ack": ("Acknowledge a finding", {}),
    "POST findings/{id}/unack": ("Take an acknowledgement back", {}),
    "POST findings/{id}/repaired": ("Close a finding whose cause has been put right", {}),
    "POST findings/{id}/silence": ("Silence a finding for so many seconds", {}),
    "incidents": ("Open incidents; with a period or state=all, closed ones too", LIST | PERIOD),
    "incidents/{id}": ("One incident, open or closed", {}),
    "POST incidents/{id}/ack": ("Acknowledge an incident's findings", {}),
    "POST incidents/{id}/unack": ("Take that acknowledgement back", {}),
    "POST incidents/{id}/repaired": ("Close an incident whose cause has been put right", {}),
    "POST incidents/{id}/silence": ("Silence an incident's findings for so many seconds", {}),
    "POST maintenance": ("Plan work on some nodes", {}),
    "maintenance": ("Planned work that is not over", LIST),
    "DELETE maintenance/{id}": ("End planned work", {}),
    "sources": ("What the hub reads, and each one's health", LIST),
    "report": (
        "The ledger",
        {
            "by": "user, group, workload, node, model, partition, cluster or day",
            "split": "group, for a row for each key and group",
            "amounts": "true, for each row's rounded `amount`, and a month's `reconciliation`",
        }
        | OF_CLUSTER
        | LIST
        | PERIOD
        | {"format": "json, csv, or html for one page"},
    ),
    "statements": ("The months on record, and which are closed", LIST),
    "statements/{id}": (
        "A month's statement",
        {
            "group": "Only this group's",
            "by": "Down to each group, user or job. Without it, `jobs_left_out_past` "
            "may say that jobs are not listed",
            "format": "json, csv, html or focus",
        }
        | OF_CLUSTER,
    ),
    "POST statements/{id}/close": (
        "Freeze a month that has ended, and is complete",
        {"force": "true, to close one that has gaps; the body may say so too"},
    ),
    "budgets": (
        "What each group is billed in a month against its budget, and its forecast",
        LIST | OF_CLUSTER | {"month": "2026-03 or last; else this month"},
    ),
    "POST credits": ("Give a credit, refund a job, move a charge, mend a price or undo a credit", {}),
    "credits": ("The credits, the newest first", {"month": "Only those on this month's statement"} | LIST),
    "refunds": ("The jobs that hardware killed", {"month": "In which they ended; this unless given"} | LIST),
    "POST groups/apply": ("Apply today's groups to the open months; from `from` on, if the body has one", {}),
    "events": (
        "What happened, the newest first; over 7 days unless given",
        {name: f"Only this {name}'s" for name in ("node", "gpu", "workload")} | LIST | PERIOD,
    ),
    "review": (
        "All GPU time and its money in parts, the five largest savings, and whether to buy; "
        "over 30 days unless given",
        {"quarter": "In place of a period: 2026-Q4, this or last", "group": "Only the time that it held"}
        | OF_CLUSTER
        | PERIOD
        | {"format": "json, or html for one page"},
    ),
    "reliability": (
        "Faults and what they cost; over 30 days unless given",
        {"by": "node, gpu, model, cluster or place"} | OF_CLUSTER | LIST | PERIOD,
    ),
    "nodes/{id}/evidence": ("What a vendor's ticket needs, as Markdown", {}),
    "history": ("A metric over time, as [time, value] points", HISTORY | PERIOD),
    "heatmap": ("One value for every GPU", {"by": "utilization, memory, temperature or owner"} | OF_CLUSTER),
    "queue": ("Waiting jobs and pods, and Slurm's nodes and partitions", OF_CLUSTER),
    "free": (
        "Where that many GPUs are free, the tightest fit first",
        {
            "gpus": "How many, on one node",
            "nodes": "On each of this many nodes, as close together as can be. It adds `together`",
            "memory_bytes": "Unused on each",
            "model": "Words of the model's name",
            "node": "Only on this node",
        }
        | OF_CLUSTER
        | LIST,
    ),
    "capacity": (
        "The GPUs that would have kept waits short, and demand, by model; over 30 days unless given",
        {
            "model": "Words of the model's name",
            "wait_limit": "needed_gpus would have started 95 % of jobs within this time; 10m unless given",
        }
        | OF_CLUSTER
        | LIST
        | PERIOD,
    ),
    "me": ("Who is asking", {}),
    "POST session": ("Trade the bearer token for a browser's session cookie", {}),
    "DELETE session": ("Sign out", {}),
    "POST tokens": ("Make a personal token, which is shown only this once", {}),
    "tokens": ("The caller's personal tokens; for an admin, everyone's", LIST),
    "DELETE tokens/{id}": ("Revoke a personal token", {}),
    "POST users/{id}/unbind": ("Free a name from the provider's account that first signed in with it", {}),
    "audit": ("Who changed what, the newest first", LIST | PERIOD),
}
OPEN_OBJECTS = {"labels", "evidence", "positions"}
ROWS = {"node_states", "partitions", "reasons"}


def schema_of(values, name="", known=None):
    """What is null or empty at this moment tells nothing, so it stays as `known` describes it."""
    known = known or {}
    given = [value for value in values if value is not None]
    if known and (not given or known["type"] == "array" and all(value == [] for value in given)):
        return known
    if given and isinstance(given[0], dict):
        names = {key: None for value in given for key in value if name not in OPEN_OBJECTS | ROWS}
        before = known.get("properties", {})
        fields = {key: schema_of([value.get(key) for value in given], key, before.get(key)) for key in names}
        kind = ["object", "null"] if name == "before" else "object"
        return {"type": kind} | ({"properties": fields} if fields else {})
    if given and isinstance(given[0], list):
        items = [item for value in given for item in value]
        usual = {
            "type": {
                "reasons": "object",
                "answers": "object",
                "pods": "object",
                "gaps": "object",
                "savings": "object",
                "buying": "object",
                "nearest": "object",
                "silent_schedulers": "object",
                "sick_nodes": "object",
                "sick": "number",
                "runs": "object",
                "stranded_nodes": "object",
                "waits": "object",
                "points": "object",
                "critical": "number",
                "critical_nodes": "number",
            }.get(name, ["string", "null"])  # as it is with items, so that an empty list changes nothing
        }
        return {"type": "array", "items": schema_of(items, name, known.get("items")) if items else usual}
    if given and isinstance(given[0], bool):
        return {"type": ["boolean", "null"] if name == "healthy" else "boolean"}
    if name == "tasks" and not given:
        return {"type": ["object", "null"]}
    is_text = isinstance(given[0], str) if given else name in TEXTS
    return {"type": ["string" if is_text else "number", "null"]}


def as_json(description, schema):
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def method_and_path(route):
    return route.split() if " " in route else ("GET", route)


def known_schema(document, route):
    method, path = method_and_path(route)
    known = document["paths"].get(f"/{path}", {}).get(method.lower())
    return known and known["responses"]["200"]["content"]["application/json"]["schema"]


def operation(route, answers, known):
    summary, inputs = ROUTES[route]
    method, path = method_and_path(route)
    text = {"type": "string"}
    parameters = [{"name": "id", "in": "path", "required": True, "schema": text}] * ("{id}" in route)
    responses = {
        "200": as_json("OK", schema_of(answers, known=known)),
        "default": {"$ref": "#/components/responses/error"},
    }
    made = {"summary": summary, "parameters": parameters, "responses": responses}
    if method == "POST":
        made["requestBody"] = as_json(*BODIES.get(path.split("/")[0], ("Nothing", {"type": "object"})))
    parameters += [
        {"name": name, "in": "query", "description": say, "schema": text} for name, say in inputs.items()
    ]
    return {method.lower(): made}


def describe(answers_of, document):
    error = as_json("The cause and the fix", {"type": "object", "properties": {"error": {"type": "string"}}})
    paths = {}
    for route in ROUTES:
        made = operation(route, answers_of(route), known_schema(document, route))
        paths.setdefault(f"/{method_and_path(route)[1]}", {}).update(made)
    # Closing answers with the statement, but the demo's last month is empty on most dates.
    paths["/statements/{id}/close"]["post"]["responses"] = paths["/statements/{id}"]["get"]["responses"]
    return {
        "openapi": "3.1.0",
        "info": {"title": "gpusight", "version": "1"},
        "servers": [{"url": "/api/v1"}],
        "security": [{}, {"token": []}, {"munge": []}],
        "components": {
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "munge": {"type": "http", "scheme": "munge"},
            },
            "responses": {"error": error},
        },
        "paths": paths,
    }
