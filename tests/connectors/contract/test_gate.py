"""Every connector obeys the gate."""

import pytest

from farhand.connectors.kit.connector import LAST_LINE
from farhand_bus.control import EXIT_IDLE
from farhand_schemas.outbound import Receipt, Recheck, Rechecked

pytestmark = pytest.mark.every_app


async def test_views_cleared_before_the_gate_moved_wait_in_order_for_policy(rig, platform, phone):
    await rig.start()
    earlier = rig.epoch
    rig.switch(vaults=frozenset({"/somewhere"}))
    vaulted = await rig.send("vaulted", epoch=earlier, attached={"answer.md": "secret"})
    harmless = await rig.send("harmless", epoch=earlier)
    await rig.gets(Recheck)
    last = await rig.send("last")
    await rig.restart()
    await rig.publish(Rechecked(vaulted, None))
    assert [each.route.id for each in await rig.gets(Recheck, 2)] == [vaulted, harmless] and not phone.messages

    await rig.publish(Rechecked(harmless, rig.epoch))
    await rig.receipt(last)
    assert phone.texts == ["harmless", "last"] and [each.id for each in rig.all(Receipt)] == [harmless, last]
    assert not list(rig.home.files.iterdir())


async def test_airgap_says_one_line_to_paired_direct_chats_and_then_nothing(rig, platform, phone):
    stuck, revoked, stranger = map(platform.phone, (100, 222, 333))
    for paired in (stuck, revoked):
        await rig.pair(paired)
    await rig.start()
    for each in (stuck, phone, revoked, stranger):
        await rig.deliver("hello", to=each)
    platform.fail("post", "hang", when=lambda request: request.phone is stuck)
    rig.switch(airgap=True, revoked=frozenset({rig.account(revoked).key}))
    await rig.send("too late")

    assert await rig.connector.wait() == EXIT_IDLE
    assert phone.texts == ["hello", LAST_LINE]
    assert stuck.texts == revoked.texts == stranger.texts == ["hello"]

    await platform.until(lambda: not platform.listeners)
    requests = len(platform.requests)
    await rig.start(shows=None)
    assert await rig.connector.wait() == EXIT_IDLE and len(platform.requests) == requests


@pytest.mark.parametrize("closing", [lambda rig: rig.home.gate.write_text("{"), lambda rig: rig.switch(enabled=False)])
async def test_a_gate_that_is_unreadable_or_switched_off_gets_no_last_line(rig, phone, closing):
    await rig.start()
    await rig.deliver("hello")
    closing(rig)
    await rig.send("too late")
    rig.refresh()
    assert await rig.connector.wait() == EXIT_IDLE and phone.texts == ["hello"]
