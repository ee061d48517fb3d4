"""Joins a Ray cluster. Left to itself, Ray waits for minutes at a wrong address, and aborts outside the cluster."""

import logging
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import grpc  # type: ignore[import-untyped]
import ray
from ray._private.grpc_utils import init_grpc_channel
from ray._private.ray_constants import GLOBAL_GRPC_OPTIONS
from ray._private.services import canonicalize_bootstrap_address
from ray.core.generated import gcs_pb2, gcs_service_pb2, gcs_service_pb2_grpc, ray_client_pb2, ray_client_pb2_grpc

from ...common.diagnostics import MlpError, failure
from ...common.wording import shorten

_CLIENT = "ray://"
_CLIENT_PORT = 10001
_PATIENCE_SECONDS = 5


def join(address: str) -> None:
    target = os.environ.get("RAY_ADDRESS") or address if address == "auto" else address
    on_terminate, on_exception = signal.getsignal(signal.SIGTERM), sys.excepthook
    try:
        if target.startswith(_CLIENT):
            _ping_client_server(target.removeprefix(_CLIENT))
        else:
            _refuse_outsider(target)
        ray.init(target, logging_level=logging.ERROR, log_to_driver=False)
    except grpc.RpcError as error:
        raise _unanswered(address, error.details()) from error
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise _unanswered(address, error) from error
    finally:
        # Ray replaces both.
        sys.excepthook = on_exception
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)


def _unanswered(address: str, cause: object) -> MlpError:
    hint = f"pass the head's HOST:PORT on a node of the cluster, and {_CLIENT}HOST:{_CLIENT_PORT} anywhere else"
    return failure("worker-failed", address, f"no Ray cluster answers here: {shorten(str(cause), 500)}", hint)


def _ping_client_server(place: str) -> None:
    place = place.partition("?")[0]
    with init_grpc_channel(place if ":" in place else f"{place}:{_CLIENT_PORT}", GLOBAL_GRPC_OPTIONS) as channel:
        ping = ray_client_pb2.ClusterInfoRequest(type=ray_client_pb2.ClusterInfoType.PING)
        ray_client_pb2_grpc.RayletDriverStub(channel).ClusterInfo(ping, timeout=_PATIENCE_SECONDS)


def _refuse_outsider(address: str) -> None:
    """A driver talks to the cluster through the socket of a node on its own machine."""
    head = canonicalize_bootstrap_address(address)
    if head is None:
        raise _unanswered(address, "this would start a new one, and without --ray every core here is used")
    with init_grpc_channel(head, GLOBAL_GRPC_OPTIONS) as channel:
        request = gcs_service_pb2.GetAllNodeInfoRequest()
        reply = gcs_service_pb2_grpc.NodeInfoGcsServiceStub(channel).GetAllNodeInfo(request, timeout=_PATIENCE_SECONDS)
    if reply.status.code:
        raise _unanswered(address, reply.status.message)
    if not any(map(_is_here, reply.node_info_list)):
        hint = f"from outside, pass --ray {_CLIENT}{head.rpartition(':')[0]}:{_CLIENT_PORT}"
        raise failure("worker-failed", address, "this machine is not a node of that Ray cluster", hint)


def _is_here(node: Any) -> bool:
    """On Windows the socket is no file."""
    socket = node.raylet_socket_name
    return bool(node.state == gcs_pb2.GcsNodeInfo.ALIVE) and (socket.startswith("tcp://") or Path(socket).exists())
