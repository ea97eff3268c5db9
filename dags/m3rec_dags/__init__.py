"""The Airflow integration: one DAG per game file."""

from m3rec_dags.nightly import nightly_dag

__all__ = ["nightly_dag"]
