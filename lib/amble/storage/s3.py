"""How to reach an S3 bucket, from the properties that Spark's own connector takes."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from pyarrow import fs

from amble.errors import InputError

PREFIX = "spark.hadoop.fs.s3a."
_HONOURED = re.compile(
    r"endpoint(\.region)?|(access|secret)\.key|session\.token|aws\.credentials\.provider"
    r"|encryption\.(algorithm|key)"
)
# These tune Spark's connector, and change neither who writes nor what is stored.
_TUNING = re.compile(
    r"""(aal|analytics|attempts|audit|block|buffer|bulk|change|checksum|classloader|committer
    |connection|create\.(checksum|conditional|performance)|cross\.region|directory|downgrade|etag
    |executor|experimental|fast|impl|input|list|max|metadatastore|multiobjectdelete|multipart
    |optimized|paging|path|performance|prefetch|readahead|retry|s3guard|select|socket|ssl|threads?
    |user\.agent|vectored|bucket\.probe)(\..+)?""",
    re.VERBOSE,
)
_OLD_NAMES = {
    "server-side-encryption-algorithm": "encryption.algorithm",
    "server-side-encryption.key": "encryption.key",
}
_KEY_PROVIDERS = re.compile(r"\.(Simple|Temporary)AWSCredentialsProvider$")
# The links of the usual AWS chain, which pyarrow and boto3 follow too.
_USUAL_PROVIDERS = re.compile(
    r"\.(Default|Environment|Profile|WebIdentity|IAMInstance|Instance|(EC2)?Container)\w*Provider\w*$"
)
_ALGORITHMS = {"AES256": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}


@dataclass(frozen=True)
class S3Access:
    """What is left as None comes from the usual AWS environment. `endpoint` is a whole URL."""

    endpoint: str | None
    region: str | None
    access_key: str | None = field(repr=False)
    secret_key: str | None = field(repr=False)
    session_token: str | None = field(repr=False)

    @classmethod
    def of(cls, spark_conf: Mapping[str, Any], bucket: str) -> Self:
        """Raises `InputError` for a property that amble's own reads and writes cannot follow."""
        settings = _settings(spark_conf, bucket)
        for name in settings:
            if not (_HONOURED.fullmatch(name) or _TUNING.fullmatch(name)):
                raise _refusal(name, bucket, "Give the same effect through the AWS environment")
        endpoint = settings.get("endpoint")
        if endpoint and "://" not in endpoint:
            is_plain = settings.get("connection.ssl.enabled", "").lower() == "false"
            endpoint = f"{'http' if is_plain else 'https'}://{endpoint}"
        access = cls(endpoint, settings.get("endpoint.region"), *_keys(settings, bucket))
        if algorithm := settings.get("encryption.algorithm"):
            _require_encryption(access, bucket, algorithm, settings.get("encryption.key"))
        return access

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


def _settings(spark_conf: Mapping[str, Any], bucket: str) -> dict[str, str]:
    """The bucket's properties by their short names. Its own override the general ones."""
    general, own = {}, {}
    for key, value in spark_conf.items():
        if key.startswith(PREFIX):
            name = key.removeprefix(PREFIX)
            text = re.sub(r"\$\{env\.(\w+)\}", lambda m: os.environ.get(m[1], m[0]), str(value))
            if name.startswith(f"bucket.{bucket}."):
                name = name.removeprefix(f"bucket.{bucket}.")
                own[_OLD_NAMES.get(name, name)] = text.strip()
            elif not name.startswith("bucket.") and text.strip():
                general[_OLD_NAMES.get(name, name)] = text.strip()
    settings = {name: value for name, value in (general | own).items() if value}
    # A feature that is switched off asks for nothing.
    return {n: v for n, v in settings.items() if v.lower() != "false" or _TUNING.fullmatch(n)}


def _keys(settings: Mapping[str, str], bucket: str) -> tuple[str | None, str | None, str | None]:
    """The keys that Spark's connector would use, by the order of its credential providers."""
    keys = settings.get("access.key"), settings.get("secret.key"), settings.get("session.token")
    if bool(keys[0]) != bool(keys[1]):
        raise InputError(f"{bucket} needs both fs.s3a.access.key and fs.s3a.secret.key, or neither")
    providers = re.findall(r"[^\s,]+", settings.get("aws.credentials.provider", ""))
    for provider in providers:
        if _USUAL_PROVIDERS.search(provider):
            return None, None, None
        if not _KEY_PROVIDERS.search(provider):
            cure = f"In place of {provider}, give keys or the usual AWS environment"
            raise _refusal("aws.credentials.provider", bucket, cure)
        if keys[0]:
            break
    return keys


@functools.cache
def _require_encryption(access: S3Access, bucket: str, algorithm: str, key: str | None) -> None:
    """pyarrow cannot ask for encryption, so the bucket has to apply the same by default."""
    from botocore.exceptions import ClientError

    cure = "Make it the bucket's default encryption, and allow s3:GetEncryptionConfiguration"
    if algorithm not in _ALGORITHMS:
        raise _refusal("encryption.algorithm", bucket, f"Use one of {', '.join(_ALGORITHMS)}")
    with access.client() as client:
        try:
            found = client.get_bucket_encryption(Bucket=bucket)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] in (500, 503):
                raise
            raise _refusal("encryption.algorithm", bucket, cure) from None
    rules = found["ServerSideEncryptionConfiguration"]["Rules"]
    default = rules[0].get("ApplyServerSideEncryptionByDefault", {})
    if default.get("SSEAlgorithm") != _ALGORITHMS[algorithm]:
        raise _refusal("encryption.algorithm", bucket, cure)
    # A key is named by its id, or by an ARN that ends in the id.
    if key and re.split("[:/]", default.get("KMSMasterKeyID", ""))[-1] != re.split("[:/]", key)[-1]:
        raise _refusal("encryption.key", bucket, cure)


def _refusal(name: str, bucket: str, cure: str) -> InputError:
    return InputError(
        f"amble reads and writes the bucket {bucket} through pyarrow, which cannot follow "
        f"fs.s3a.{name}. {cure}; or, if this bucket does not need it, set "
        f"{PREFIX}bucket.{bucket}.{name} to an empty value"
    )
