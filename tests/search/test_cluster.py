"""Addresses that Ray itself would wait at or abort on. Each is a port of the test's own, on loopback."""

import secrets
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import ray
from ray.core.generated import gcs_pb2, gcs_service_pb2, gcs_service_pb2_grpc

from mlpspec import MlpError
from mlpspec.training.search.cluster import join

# Ray swaps 127.0.0.1 for the machine's outward address.
HOST = "127.0.0.2"


class HeadElsewhere(gcs_service_pb2_grpc.NodeInfoGcsServiceServicer):
    def GetAllNodeInfo(self, request, context):
        node = gcs_pb2.GcsNodeInfo(state=gcs_pb2.GcsNodeInfo.ALIVE, raylet_socket_name="/no/such/raylet")
        return gcs_service_pb2.GetAllNodeInfoReply(node_info_list=[node])


@pytest.fixture(autouse=True)
def ray_is_never_reached(monkeypatch):
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("the address was accepted"))
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())


@pytest.mark.parametrize("scheme", ["", "ray://"])
def test_a_port_with_no_cluster_is_refused(scheme):
    with socket.socket() as not_listening:
        not_listening.bind((HOST, 0))
        with pytest.raises(MlpError, match="no Ray cluster answers"):
            join(f"{scheme}{HOST}:{not_listening.getsockname()[1]}")


def test_a_machine_outside_the_cluster_is_sent_to_the_client_port():
    server = grpc.server(ThreadPoolExecutor(1))
    gcs_service_pb2_grpc.add_NodeInfoGcsServiceServicer_to_server(HeadElsewhere(), server)
    port = server.add_insecure_port(f"{HOST}:0")
    server.start()
    try:
        with pytest.raises(MlpError, match=rf"(?s)not a node.*ray://{HOST}:10001"):
            join(f"{HOST}:{port}")
        with pytest.raises(MlpError, match="no Ray cluster answers"):
            join(f"ray://{HOST}:{port}")
    finally:
        server.stop(None)
