"""Runs a command and writes its peak resident bytes to a file. Arguments: FILE COMMAND...

Linux starts a child's peak at the size of its parent, so the parent must be as small as this one.
"""

import os
import sys

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    with open(report, "w") as file:  # noqa: PTH123 (importing pathlib would raise the floor)
        file.write(str(usage.ru_maxrss * 1024))
    code = os.waitstatus_to_exitcode(status)
    sys.exit(code if code >= 0 else f"Ended by signal {-code}")
