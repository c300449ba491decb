"""Runs the examples on a page of the manual."""

import json
import re
import shlex
import shutil
import subprocess
import sys

from tests.support import TESTDATA

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A process of its own, because examples register functions and set options for good.
RUN_STEPS = """
import json, subprocess, sys

names = {"__name__": "__main__"}
for kind, source, shown in json.load(sys.stdin):
    if kind == "python":
        exec(compile(source, "example", "exec"), names)
        continue
    command = [sys.executable, "-m", "urlnorm_df.cli", *source]
    printed = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    assert not shown or printed == shown, f"urlnorm {source} printed:\\n{printed}"
"""


def steps_of(text):
    """Each step's kind, its code or arguments, and the output that the page shows."""
    for found in BLOCK.finditer(text):
        language, body = found.groups()
        if language == "python" and not body.startswith("# Needs Java."):
            # Blank lines before it make a traceback give the line on the page.
            yield "python", "\n" * text.count("\n", 0, found.start(2)) + body, None
        elif language == "console":
            for session in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                command, _, shown = session.partition("\n")
                program, *arguments = shlex.split(command, comments=True)
                assert program == "urlnorm", f"use an sh block for {command}"
                yield "console", arguments, shown


def run_examples(text, folder, environment=None):
    shutil.copy(TESTDATA / "made_up_ad_log.csv", folder / "log.csv")
    return subprocess.run(
        [sys.executable, "-c", RUN_STEPS],
        input=json.dumps(list(steps_of(text))),
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
    )
