# Turns the CSV of `amd-smi list` and `amd-smi metric` into lines of: field, UUID, value.
BEGIN { FS = "," }
{ sub(/\r$/, "") }
$1 == "gpu" { split($0, heading, ","); next }
NF > 1 {
    split("", cell)
    for (i = 1; i <= NF; i++) cell[heading[i]] = $i
    if ("gpu_uuid" in cell) uuid[$1] = cell["gpu_uuid"]
    if ("edge" in cell) cell["temperature"] = cell["edge"] == "N/A" ? cell["hotspot"] : cell["edge"]
    for (name in cell) printf "%s, %s, %s\n", name, uuid[$1], cell[name]
}
