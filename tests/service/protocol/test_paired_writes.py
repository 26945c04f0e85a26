import asyncio
from unittest import mock

from valuer_service.protocol.http import PairedWrites


def test_a_head_waits_for_its_body_but_no_longer_than_a_turn():
    async def write():
        socket = mock.Mock(is_closing=lambda: False)
        transport = PairedWrites(socket, asyncio.get_running_loop())
        for part in (b"head ", b"body", b"alone"):
            transport.write(part)
        await asyncio.sleep(0)
        transport.write(b"last")
        transport.close()
        return socket.mock_calls

    sent = [mock.call.write(data) for data in (b"head body", b"alone", b"last")]
    assert asyncio.run(write()) == [*sent, mock.call.close()]
