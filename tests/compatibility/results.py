"""A report without its wording, which may improve."""

import json

from harness import COMMAND, check

WORDING = {"message", "help", "details", "notes", "reason", "advice", "path"}


def results_of(trace):
    def without_wording(pairs):
        # The reason for a request's wait is one of a few fixed words.
        wording = WORDING - {"reason"} if "phase" in dict(pairs) else WORDING
        return {key: value for key, value in pairs if key not in wording}

    text = check(COMMAND, "report", trace, "--launches", "--json", "-").stdout
    return json.loads(text, object_pairs_hook=without_wording)


def differences(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{path}: {len(old)} entries became {len(new)}"
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path}: {old} became {new}"
