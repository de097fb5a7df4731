"""Stand-ins for Slurm's commands, which print given rows."""

import json
import sys
import time

STAND_IN = """#!{python}
import json, pathlib, re, sys, time
folder, name, line = pathlib.Path(sys.argv[0]).parent, pathlib.Path(sys.argv[0]).name, " ".join(sys.argv[1:])
print(name, line, file=open(folder / "calls", "a"))
while (folder / f"{{name}}.hangs").exists():
    time.sleep(0.1)
answer = json.loads((folder / "answers").read_text()).get(name + " qos" * ("show qos" in line))
if answer is None:
    sys.exit("disabled")
if isinstance(answer, list):
    separator = re.search("_[0-9a-f]{{12}}_", line)[0]
    fields = sys.argv[-1].replace(":" + separator, "").split(",")
    rows = (separator.join(str(row.get(field, "N/A")) for field in fields) for row in answer)
    answer = "".join(row + separator + "\\n" for row in rows)
sys.stdout.write(answer)
"""
NODE = dict(NodeList="g1", NodeAddr="127.0.0.1", Partition="p*", StateLong="idle", Gres="gpu:h100:8(S:0-1)")


def install(folder):
    for name in ("sinfo", "squeue", "scontrol", "sdiag", "sacct", "sshare", "sacctmgr"):
        (folder / name).write_text(STAND_IN.format(python=sys.executable))
        (folder / name).chmod(0o755)


def answer(folder, **answers):
    (folder / "answers.new").write_text(json.dumps({"sinfo": [NODE], "squeue": []} | answers))
    (folder / "answers.new").rename(folder / "answers")


def running(number, **fields):
    return (
        dict(
            JobID=number,
            JobArrayID=number,
            State="RUNNING",
            StartTime=int(time.time()),
            NodeList="g1",
            NumNodes=1,
        )
        | fields
    )
