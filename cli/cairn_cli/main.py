"""The `cairn` command."""

import gc
import io
import sys


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # memories are in any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # Agents wait for `hook`, `brief` and `skills sync`, so each loads only what it needs.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        gc.set_threshold(0)  # no collections: the process is over in a moment
        from cairn_cli.hooks import run

        run.main(sys.argv[2:])
    from cairn_core.errors import CairnError, InvalidArgument, SetupError

    try:
        if sys.argv[1:2] == ["brief"]:
            from cairn_cli.memories import brief

            brief.main(sys.argv[2:])
        elif sys.argv[1:3] == ["skills", "sync"]:
            from cairn_cli.skills import command

            command.main(sys.argv[3:])
        else:
            from cairn_cli.commands.app import app

            app()
    except (SetupError, CairnError) as error:
        print(f"cairn: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidArgument) else 1)
    except OSError as failure:
        if not isinstance(failure.filename, str):
            raise
        print(f"cairn: {failure.filename}: {failure.strerror}.", file=sys.stderr)  # such as a closed folder
        sys.exit(1)
