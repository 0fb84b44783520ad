"""Runs the `console` blocks of a manual page, and checks what the page says that they print.

A line that starts with "$ " is a command, and "(gdb) " lines after it are typed into it. Every other
line must appear in that command's output, in order. "..." stands for anything, and digits need not
match, since times and digests change with the model. `echo $?` gives the last exit status, exactly.
"""
import os
import re

from harness import BUILD, run


def steps(page):
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.S | re.M):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *lines = step.splitlines()
            yield command, lines


def pattern(line):
    parts = re.split(r"(\.\.\.|\b[0-9a-f]{16}\b|[\d.]+ [num]?s\b|\d+)", line.strip())
    return "".join(re.escape(part) if i % 2 == 0 else ".*" if part == "..." else r"[\w. ]+"
                   for i, part in enumerate(parts))


def follow(page, folder):
    """Returns how many commands it ran."""
    environment = dict(os.environ, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}")
    count = status = 0
    for command, lines in steps(page):
        if command == "echo $?":
            assert [str(status)] == lines
            continue
        typed = [line.removeprefix("(gdb) ") for line in lines if line.startswith("(gdb) ")]
        done = run("sh", "-c", f"exec 2>&1; {command}", status=None, cwd=folder, env=environment,
                   input="".join(f"{line}\n" for line in typed))
        status, rest = done.returncode, done.stdout
        assert lines or status == 0, f"{command}\n{done.stdout}"
        for line in lines:
            if not line.startswith("(gdb) ") and line.strip() != "...":
                found = re.search(pattern(line), rest)
                assert found, f"{command}\ndid not print: {line}\n{done.stdout}"
                rest = rest[found.end():]
        count += 1
    return count
