"""Run as a script: passes modules through Enzyme's pipelines until its input ends.

A request is a line of JSON with a module and a pipeline, and the reply is a line with the result.
"""

import importlib.util
import json
import sys


def main(extension: str) -> None:
    # Loaded by path, because the package around it imports jax.
    spec = importlib.util.spec_from_file_location("enzyme_call", extension)
    assert spec is not None
    assert spec.loader is not None
    enzyme = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(enzyme)
    for line in sys.stdin.buffer:
        try:
            _, text = enzyme.run_pass_pipeline([], *json.loads(line))
        except (ValueError, RuntimeError) as error:
            sys.exit(str(error))
        sys.stdout.write(json.dumps(text) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
