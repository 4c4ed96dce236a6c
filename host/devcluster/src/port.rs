use std::net::Ipv4Addr;

use tokio::net::TcpSocket;

use crate::Error;

/// A free loopback port for a server in another process.
///
/// On Linux it stays bound, without listening. The server can still listen on it, connections are refused
/// while the server is stopped, and the kernel hands it to nobody else. Other systems do not allow that, so
/// there it can be lost before the server takes it.
pub(crate) struct Port {
    pub(crate) number: u16,
    _reservation: Option<TcpSocket>,
}

impl Port {
    pub(crate) fn reserve() -> Result<Self, Error> {
        let reserve = || {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            let number = socket.local_addr()?.port();
            Ok(Self { number, _reservation: cfg!(target_os = "linux").then_some(socket) })
        };
        reserve().map_err(Error::io("find a free port on 127.0.0.1"))
    }

    pub(crate) fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.number)
    }
}
