"""A machine's procfs, sysfs and root, made of plain files."""

import shutil


class Machine:
    def __init__(self, folder):
        self.root = folder / "machine"
        self.write("proc/stat", "cpu  1 2 3 4\nbtime 1700000000\n")
        (self.root / "sys").mkdir()
        self.flags = ["--procfs", self.root / "proc", "--sysfs", self.root / "sys", "--rootfs", self.root]

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def process(
        self,
        pid,
        uid=0,
        name="python",
        parent=1,
        group=None,
        cgroup="0::/user.slice",
        environment="",
        start=500,
        gpu_open=True,
    ):
        shutil.rmtree(self.root / f"proc/{pid}", ignore_errors=True)
        self.write(f"proc/{pid}/status", f"Tgid:\t{pid}\nUid:\t{uid}\t{uid}\n")
        self.write(f"proc/{pid}/cgroup", cgroup + "\n")
        self.write(f"proc/{pid}/environ", f"SECRET=hunter2\0{environment}\0")
        (self.root / f"proc/{pid}/fd").mkdir()
        (self.root / f"proc/{pid}/fd/3").symlink_to("/dev/nvidia0" if gpu_open else "/dev/null")
        self.write(
            f"proc/{pid}/stat",
            f"{pid} ({name}) S {parent} {group or pid} 0 0 0 0 0 0 0 0 10 0 0 0 0 0 1 0 {start} 0 256\n",
        )
