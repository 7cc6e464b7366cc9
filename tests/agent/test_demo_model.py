import threading

from farhand.agent import demo_model
from tests.agent.driver import running


async def test_the_demo_writes_runs_and_reports_again_and_again(tmp_path):
    server = demo_model.serve()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        async with running(tmp_path / "state", "--base-url", f"http://127.0.0.1:{server.server_port}/v1") as agent:
            chat = await agent.new(tmp_path)
            assert chat.opened.config_options[0].current_value == "scripted-demo"

            chat.decide = lambda card: False
            assert "nothing was changed" in await chat.say("hello")
            assert not (tmp_path / "hello.py").exists()

            chat.decide = lambda card: True
            for request in ("again", "and again"):
                chat.cards.clear()
                answer = await chat.say(request)
                assert [card.kind for card in chat.cards] == ["edit", "execute"]
                assert "scripted" in answer and "Hello from Farhand!" in answer

            chat.decide = lambda card: card.kind == "edit"
            assert "written but not run" in await chat.say("only write")

            def meddle(card):
                if card.kind == "execute":
                    (tmp_path / "hello.py").write_text("print(6 * 7)")
                return True

            chat.decide = meddle
            assert "\n42\n" in await chat.say("is the output real?")

            await agent.acp.set_session_mode(session_id=chat.id, mode_id="plan")
            assert "Plan mode" in await chat.say("plan it")
    finally:
        server.shutdown()
        server.server_close()
