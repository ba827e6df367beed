"""How to reach an S3 bucket, from the properties that Spark's own connector takes."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from pyarrow import fs


@dataclass(frozen=True)
class S3Access:
    """What is left as None comes from the usual AWS environment. `endpoint` is a whole URL."""

    endpoint: str | None
    region: str | None
    access_key: str | None = field(repr=False)
    secret_key: str | None = field(repr=False)
    session_token: str | None = field(repr=False)

    @classmethod
    def of(cls, spark_conf: Mapping[str, Any]) -> Self:
        def setting(name: str) -> Any:
            return spark_conf.get(f"spark.hadoop.fs.s3a.{name}")

        endpoint = setting("endpoint")
        if endpoint and "://" not in endpoint:
            is_plain = str(setting("connection.ssl.enabled")).lower() == "false"
            endpoint = f"{'http' if is_plain else 'https'}://{endpoint}"
        keys = setting("access.key"), setting("secret.key"), setting("session.token")
        return cls(endpoint, setting("endpoint.region"), *keys)

    def file_system(self) -> fs.S3FileSystem:
        return fs.S3FileSystem(
            access_key=self.access_key,
            secret_key=self.secret_key,
            session_token=self.session_token,
            region=self.region,
            endpoint_override=self.endpoint,
        )

    @contextlib.contextmanager
    def client(self) -> Iterator[Any]:
        """A boto3 client, for what pyarrow lacks. It fails as any other file system does."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield _client(self)
        except ClientError as error:
            is_gone = error.response["Error"]["Code"] in ("NoSuchKey", "NoSuchUpload")
            raise (FileNotFoundError if is_gone else OSError)(str(error)) from None
        except BotoCoreError as error:
            raise OSError(str(error)) from None


@functools.lru_cache(8)
def _client(access: S3Access) -> Any:
    import boto3

    keys = access.access_key, access.secret_key, access.session_token
    return boto3.Session(*keys, access.region).client("s3", endpoint_url=access.endpoint)
