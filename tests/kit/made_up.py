"""Made-up secrets. They are built at run time, so that no scanner finds one in the source."""

import base64
import random
import string
import textwrap


def noise(size, seed=0, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{size} {seed}").choices(letters, k=size))


def github_token(seed=0):
    return "ghp" + "_" + noise(36, seed)


def key_body(seed=0):
    return textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(1217)).decode(), 64)


def private_key(seed=0, kind="RSA ", headers=""):
    label = f"{kind}PRIVATE" + " KEY-----\n"
    return f"-----BEGIN {label}{headers}" + "\n".join(key_body(seed)) + f"\n-----END {label}"
