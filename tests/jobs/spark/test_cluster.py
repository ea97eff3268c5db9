import socket

import pytest

from m3rec_jobs.spark.cluster import check_master
from m3rec_schemas.errors import InputError


def test_check_master_requires_one_reachable_address():
    with socket.create_server(("127.0.0.1", 0)) as listening, socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        open_address = f"127.0.0.1:{listening.getsockname()[1]}"
        closed_address = f"127.0.0.1:{not_listening.getsockname()[1]}"

        check_master(f"spark://{closed_address},{open_address}")

        expected_message = f"cannot connect to a Spark master at spark://{closed_address}"
        with pytest.raises(ConnectionError, match=expected_message):
            check_master(f"spark://{closed_address}")


def test_check_master_rejects_url_without_port():
    with pytest.raises(InputError, match="does not have the form spark://host:7077"):
        check_master("spark://127.0.0.1")
