"""Runs a command with masked output. Its terminal, signals and exit status work as if Cairn were not there."""

import fcntl
import os
import signal
import subprocess
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from cairn_cli.secrets.masking import Masker
from cairn_cli.secrets.output import Moments, Output, read_chunk, write_all

_FROM_KEYBOARD = {signal.SIGINT, signal.SIGQUIT}
_WATCHED = {
    *_FROM_KEYBOARD,
    signal.SIGHUP,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGWINCH,
}


def _is_in_foreground(terminal: int) -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(terminal) == os.getpgrp()
    return False


def _copy_size(output: Output) -> None:
    with suppress(termios.error, ValueError):  # it is a pipe, or closed
        termios.tcsetwinsize(output.source, termios.tcgetwinsize(output.target))


def _output_to(target: int, values: Sequence[str], is_interactive: bool) -> Output:
    """Makes the channel that the command writes to.

    If ours is a terminal, so is that, which keeps colours and writes each line at once.
    """
    output = Output(*(os.openpty() if os.isatty(target) else os.pipe()), target, Masker(values))
    if os.isatty(target):
        modes = termios.tcgetattr(target)
        if not is_interactive:
            modes[tty.OFLAG] &= ~termios.OPOST  # or each line's end is converted twice
        termios.tcsetattr(output.childs_end, termios.TCSANOW, modes)
        _copy_size(output)
    return output


@contextmanager
def _keyboard_to(terminal: int, moments: Moments) -> Iterator[None]:
    """Passes on each key as it is typed. The command's own terminal echoes it, and turns Ctrl-C into a signal."""

    def carry() -> None:
        with suppress(OSError):
            while keys := read_chunk(0):
                moments.typed_at = time.monotonic()
                write_all(terminal, keys)

    modes = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSADRAIN)
    threading.Thread(target=carry, daemon=True).start()
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal has hung up
            termios.tcsetattr(0, termios.TCSADRAIN, modes)


def _next_signal() -> tuple[int, bool]:
    """Waits for a signal. Also says whether a terminal sent it, in which case the command got it too."""
    if sys.platform == "darwin":
        number = signal.sigwait(_WATCHED)
        return number, number in _FROM_KEYBOARD and any(map(_is_in_foreground, range(3)))
    sent = signal.sigwaitinfo(_WATCHED)
    return sent.si_signo, sent.si_signo in _FROM_KEYBOARD and sent.si_code > 0


def _wait_passing_signals(child: "subprocess.Popen[bytes]", outputs: Sequence[Output], is_interactive: bool) -> int:
    def pass_on() -> None:
        while child.returncode is None:
            number, has_it_too = _next_signal()
            if number == signal.SIGWINCH:
                for output in outputs:
                    _copy_size(output)
                has_it_too = is_interactive  # from its own terminal
            if not has_it_too:  # many programs take a second Ctrl-C as an order to stop without cleaning up
                child.send_signal(number)
        is_woken.wait()  # a thread that has ended must not be signalled

    passing, is_woken = threading.Thread(target=pass_on, daemon=True), threading.Event()
    passing.start()
    status = child.wait()
    signal.pthread_kill(passing.ident or 0, signal.SIGWINCH)
    is_woken.set()
    passing.join()
    return status


def _report(outputs: Sequence[Output]) -> None:
    with suppress(OSError):
        if any(output.is_cut_off for output in outputs):
            print("cairn: The command left a process running, whose output is no longer shown.", file=sys.stderr)
        for failure in {output.failure for output in outputs} - {""}:
            print(f"cairn: Cannot write the command's output: {failure}.", file=sys.stderr)


def run_masked(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Returns its status, which is negative if a signal ended it. Raises OSError if it cannot start."""
    values, moments = list(variables.values()), Moments()
    is_interactive = os.isatty(1) and os.path.sameopenfile(0, 1) and _is_in_foreground(0)
    outputs = [_output_to(1, values, is_interactive)]
    if not os.path.sameopenfile(1, 2):  # or one channel keeps the two in order
        outputs.append(_output_to(2, values, False))
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)

    def prepare() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
        if is_interactive:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    with ExitStack() as stack:
        try:
            child = subprocess.Popen(
                command,
                env={**os.environ, **variables},
                stdin=outputs[0].childs_end if is_interactive else None,
                stdout=outputs[0].childs_end,
                stderr=outputs[-1].childs_end,
                close_fds=False,  # such as those of `3< file`, or of make's jobs
                start_new_session=is_interactive,
                preexec_fn=prepare,
            )
            if is_interactive:
                stack.enter_context(_keyboard_to(outputs[0].source, moments))
            carriers = [threading.Thread(target=output.carry, args=[moments], daemon=True) for output in outputs]
            for output, carrier in zip(outputs, carriers, strict=True):
                os.close(output.childs_end)
                carrier.start()
            status = _wait_passing_signals(child, outputs, is_interactive)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
        moments.ended_at = time.monotonic()
        for carrier in carriers:
            carrier.join()
    _report(outputs)
    return status or int(any(output.failure for output in outputs))
