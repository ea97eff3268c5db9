import ipaddress

import psutil


def test_session_and_workers_listen_on_loopback_only(spark):
    spark.sparkContext.parallelize([1]).map(str).collect()  # starts a Python worker
    addresses = {
        ipaddress.ip_address(connection.laddr.ip.removeprefix("::ffff:"))
        for process in psutil.Process().children(recursive=True)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert addresses
    assert all(address.is_loopback for address in addresses)


def test_session_reuses_workers_and_limits_each_to_one_thread(spark):
    def get_pid_and_thread_count(_task_index):
        import os

        import numpy  # noqa: F401  (loads the BLAS library, which has a thread pool)
        import threadpoolctl

        return os.getpid(), max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())

    task_count = 8 * spark.sparkContext.defaultParallelism
    task_indices = spark.sparkContext.parallelize(range(task_count), task_count)
    results = task_indices.map(get_pid_and_thread_count).collect()
    assert len({pid for pid, _ in results}) < task_count
    assert {thread_count for _, thread_count in results} == {1}
