import pytest

from farhand.connectors.kit.connector import LAST_LINE
from farhand_bus.control import EXIT_IDLE
from farhand_schemas.outbound import Receipt, Recheck, Rechecked


async def test_views_cleared_before_the_gate_moved_wait_in_order_for_policy(rig, telegram, phone):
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


async def test_airgap_says_one_line_to_paired_direct_chats_and_then_nothing(rig, telegram, phone):
    stuck, revoked, stranger, group = (telegram.phone(*who) for who in ((100,), (222,), (333,), (111, -5)))
    await rig.start()
    for options in ({"user": 100}, {}, {"user": 222}, {"user": 333, "id": "pair-1"}, {"chat": -5}):
        await rig.deliver("hello", **options)
    telegram.fail("sendMessage", "hang", when=lambda params: params["chat_id"] == 100)
    rig.switch(airgap=True, revoked=frozenset({"telegram:222"}))
    await rig.send("too late")

    assert await rig.connector.wait() == EXIT_IDLE
    assert phone.texts == ["hello", LAST_LINE]
    assert stuck.texts == revoked.texts == stranger.texts == group.texts == ["hello"]

    requests = len(telegram.requests)
    await rig.start(shows=None)
    assert await rig.connector.wait() == EXIT_IDLE and len(telegram.requests) == requests


@pytest.mark.parametrize("closing", [lambda rig: rig.home.gate.write_text("{"), lambda rig: rig.switch(enabled=False)])
async def test_a_gate_that_is_unreadable_or_switched_off_gets_no_last_line(rig, phone, closing):
    await rig.start()
    await rig.deliver("hello")
    closing(rig)
    await rig.send("too late")
    rig.refresh()
    assert await rig.connector.wait() == EXIT_IDLE and phone.texts == ["hello"]
