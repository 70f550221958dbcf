import io

import pytest
from PIL import Image

from events.session import NoticeRaised
from events.stalls import WorkFinished, WorkStarted
from events.tools import ToolActive, ToolStopWanted
from events.turns import PromptRefused
from tests.actors.world.http.site import moved, open_site


@pytest.mark.parametrize(
    ("permission", "notice", "requests"),
    [("workspace-write", "redirects to a private address", 0), ("full-access", "attached @", 1)],
)
async def test_a_redirect_to_a_private_address_needs_full_access(
    user, permission, notice, requests
):
    user.env["TROUPE_PERMISSION"] = permission
    Image.new("RGB", (3, 2)).save(picture := io.BytesIO(), "PNG")
    with open_site() as typed, open_site() as other:
        typed.pages["/a.png"] = moved(f"{other.url}/b.png")
        other.pages["/b.png"] = 200, {}, picture.getvalue()
        async with user.live() as live:
            await live.say(f"@{typed.url}/a.png")
    assert notice in user.events(NoticeRaised)[-1].text and len(other.requests) == requests


async def test_a_slow_reference_is_monitored_and_a_stop_hands_the_prompt_back(user, server):
    with open_site() as site:
        site.pages["/a.png"] = site.trickle
        async with user.live() as live:
            live.submit(f"@{site.url}/a.png?token=sesame")
            started = await live.until(WorkStarted, subject=f"@{site.url}/a.png")
            await live.until(ToolActive, call=started.call, size_bytes=2000)
            live.post(ToolStopWanted(started.call, "stalled", ""))
            await live.until(WorkFinished, call=started.call)
    assert "stalled" in user.events(PromptRefused)[0].reason and not server.requests
