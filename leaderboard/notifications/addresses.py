"""The addresses in HELDOUT_NOTIFY, and all that is asked of apprise.

An address is a credential, so it is named by its place in the list. apprise's log quotes
addresses and their answers, and the settings turn it off.
"""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from django.conf import settings
from django.utils.crypto import salted_hmac

from heldout.faults import Refused

if TYPE_CHECKING:
    from apprise import Apprise

# As in apprise, a comma ends an address only before a scheme, since one may list recipients.
# Its own splitting would drop a mistyped first address, and join a later one to its neighbour.
_BETWEEN = re.compile(r"[\s,;]+(?=[A-Za-z0-9]+:/)")


class Message(NamedTuple):
    # apprise escapes the body for each service, but not the title, which has no user's text.
    title: str
    body: str


@dataclass(frozen=True)
class Address:
    # Such as "address 2 (Slack)".
    name: str
    digest: str
    service: "Apprise" = field(repr=False)

    def send(self, message: Message) -> bool:
        """Whether it was taken. A silent server is given 4 s, or 15 s for e-mail."""
        return bool(self.service.notify(message.body, message.title, body_format="text"))


def read_addresses() -> list[Address]:
    text = settings.NOTIFY.get_secret_value().strip(" ,")
    found: dict[str, Address] = {}
    for place, url in enumerate(_BETWEEN.split(text) if text else (), 1):
        found.setdefault(url, _address(place, url))
    return list(found.values())


def _address(place: int, url: str) -> Address:
    from apprise import Apprise, AppriseAsset

    # With these, apprise starts no thread, for which a command would have to wait at its exit.
    asset = AppriseAsset(app_id="Heldout", app_desc="Heldout", async_mode=False, service_timeout=0)
    try:
        service = Apprise.instantiate(url, asset) if "://" in url else None
    except Exception:
        service = None
    if service is None:
        raise Refused(
            "HELDOUT_NOTIFY must be addresses that apprise knows, with commas between, such as "
            f"slack://TOKEN_A/TOKEN_B/TOKEN_C. Address {place} is not one."
        )
    digest = salted_hmac("heldout.notify", url, algorithm="sha256").hexdigest()
    return Address(f"address {place} ({service.service_name})", digest, Apprise(service, asset))
