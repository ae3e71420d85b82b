"""nginx with Nchan, which publishes to Server-Sent Events and stores nothing durably."""

from contextlib import AbstractContextManager
from pathlib import Path

from bench.peers.server import Server, free_port, serve_on
from bench.run import SERVER_CORES

LISTEN_PATH = "/listen"
SEND_PATH = "/send"

# A message stays in memory from the request to the listeners, so the workers need no files.
CONFIGURATION = """
load_module /usr/lib/nginx/modules/ngx_nchan_module.so;
daemon off;
pid nginx.pid;
worker_processes {workers};
events {{ worker_connections {connections}; multi_accept on; }}
http {{
  access_log off;
  server_tokens off;
  tcp_nodelay on;
  keepalive_requests 1000000000;
  keepalive_timeout 1h;
  client_body_in_single_buffer on;
  client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
  uwsgi_temp_path body; scgi_temp_path body;
  server {{
    listen 127.0.0.1:{port} reuseport backlog=4096;
    nchan_channel_id hot;
    nchan_message_buffer_length 1000;
    location = {send_path} {{ nchan_publisher http; }}
    location = {listen_path} {{
      nchan_subscriber eventsource;
      nchan_subscriber_first_message newest;
    }}
  }}
}}
"""


def serve(folder: Path, listeners: int) -> AbstractContextManager[Server]:
    """With one channel."""
    port = free_port()
    folder.mkdir()
    configuration = CONFIGURATION.format(
        workers=len(SERVER_CORES),
        connections=2 * listeners + 1024,  # nginx closes idle connections when few are left.
        port=port,
        send_path=SEND_PATH,
        listen_path=LISTEN_PATH,
    )
    (folder / "nginx.conf").write_text(configuration)
    return serve_on(port, "/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr")
