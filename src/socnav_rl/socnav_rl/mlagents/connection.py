"""The trainer's end of the protocol: a gRPC server on loopback, and the build's process.

It replaces the server of `mlagents_envs`, which listens on every interface, lets other processes
share its port, has waits with no timeout, and keeps Python from exiting until it is closed.
"""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NoReturn

import grpc
from mlagents_envs.communicator import Communicator
from mlagents_envs.communicator_objects import unity_to_external_pb2_grpc as service
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto

from socnav_rl.mlagents.wire import CLOSE, HOST, NO_SIZE_LIMIT, OK
from socnav_sim.errors import SocNavError

_POLL_PERIOD = 0.05  # seconds between checks while waiting for the peer
_EXIT_TIMEOUT = 3.0  # seconds that a peer gets to exit by itself


class PeerError(SocNavError):
    """The game at the other end has exited, does not answer, or never connected."""


class _DaemonExecutor(Executor):
    """Runs calls in turn on a thread that, unlike a pool's, Python does not wait for at exit."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        Thread(target=self._work, daemon=True).start()

    def submit(self, call: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put(lambda: future.set_result(call(*arguments, **options)))
        return future

    def finish(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()


class Connection(Communicator):
    """Serves one game. Port 0 picks a free port. `while_waiting` may raise, to stop a wait."""

    def __init__(self, port: int, timeout: float, while_waiting: Callable[[], None]) -> None:
        self.peer_name = ""  # from its initialisation message
        self._timeout, self._while_waiting = timeout, while_waiting
        self._requests: SimpleQueue[tuple[Any, Any]] = SimpleQueue()
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._call: Any = None  # the RPC that awaits our reply
        self._process: subprocess.Popen[bytes] | None = None
        self._failure = ""
        self._connected = self._closed = False
        self._worker = _DaemonExecutor()
        self._server = grpc.server(self._worker, options=[("grpc.so_reuseport", 0), *NO_SIZE_LIMIT])
        service.add_UnityToExternalProtoServicer_to_server(self, self._server)
        try:
            self.port: int = self._server.add_insecure_port(f"{HOST}:{port}")
        except RuntimeError:
            self._worker.finish()
            raise PeerError(
                f"port {port} is in use; stop what holds it, or choose another"
            ) from None
        self._server.start()
        self._label = f"the game on port {self.port}"

    def launch(self, label: str, command: Sequence[str]) -> None:
        """Start the peer, in a session of its own so that Ctrl-C reaches only us."""
        self._label, self._errors = label, tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [*command, "--mlagents-port", str(self.port)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                start_new_session=True,
            )
        except OSError as error:
            self._errors.close()
            raise PeerError(f"{label}: cannot be started: {error.strerror}") from None

    def Exchange(self, request: Any, call: Any) -> Any:  # noqa: N802 (gRPC's name for it)
        if request.unity_output.rl_initialization_output.communication_version:  # a handshake
            if self._connected:  # otherwise two games would alternate as if they were one
                call.abort(grpc.StatusCode.ALREADY_EXISTS, "another game is connected")
            self._connected = True
        self._requests.put((request, call))
        return self._replies.get()

    def initialize(self, inputs: Any, _poll: Any = None) -> Any:
        handshake = self._receive("connect")
        self.peer_name = handshake.rl_initialization_output.name
        self.exchange(inputs)
        return handshake

    def exchange(self, inputs: Any, _poll: Any = None) -> Any:
        self.check()
        self._call = None
        self._replies.put(UnityMessageProto(header={"status": OK}, unity_input=inputs))
        try:
            return self._receive("answer")
        except KeyboardInterrupt:  # its late answer would be mistaken for the next one
            self._failure = f"{self._label} was interrupted within a step; start it again"
            raise

    def check(self) -> None:
        """Raise `PeerError` if the peer is known to have gone."""
        if self._failure or self._closed:
            raise PeerError(self._failure or f"{self._label} has been closed")
        disconnected = self._call is not None and not self._call.is_active()
        if self._process is not None:
            with suppress(subprocess.TimeoutExpired):
                status = self._process.wait(_EXIT_TIMEOUT) if disconnected else self._process.poll()
                if status is not None:
                    self.fail(self._describe_exit(status))
        if disconnected:
            self.fail("has disconnected")

    def _describe_exit(self, status: int) -> str:
        if status < 0:
            return f"was ended by signal {-status}"
        self._errors.seek(max(self._errors.seek(0, os.SEEK_END) - 1000, 0))
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return ": ".join([f"exited with status {status}", *lines[-1:]])

    def fail(self, cause: str) -> NoReturn:
        """Mark the connection as failed and raise. `cause` follows the peer's name in the error."""
        self._failure = f"{self._label} {cause}"
        raise PeerError(self._failure)

    def _receive(self, verb: str) -> Any:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                request, self._call = self._requests.get(timeout=_POLL_PERIOD)
            except Empty:
                self.check()
                self._while_waiting()
                if time.monotonic() > deadline:
                    self.fail(f"did not {verb} within {self._timeout:g} s")
                continue
            if request.header.status != OK:
                self.fail("has quit")
            return request.unity_output

    def close(self) -> None:
        """Ask the peer to quit and free the port. If it does not exit, kill its process group."""
        if self._closed:
            return
        self._closed = True
        self._replies.put(UnityMessageProto(header={"status": CLOSE}))
        self._server.stop(_EXIT_TIMEOUT).wait()
        self._worker.finish()
        if self._process is not None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0 if self._call is None else _EXIT_TIMEOUT)
            # Once it has been waited for, its PID may belong to another process.
            if hasattr(os, "killpg") and self._process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
            self._errors.close()
