//! One connection that asks, waits, and checks the reply.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gmp_bench::http::GREETING;

pub const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Client(TcpStream);

impl Client {
    pub fn connect(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        Ok(Self(stream))
    }

    pub fn get(&mut self, path: &str) -> Result<()> {
        self.0.write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes())?;
        let (mut buffer, mut filled) = ([0; 1024], 0);
        loop {
            let read = self.0.read(&mut buffer[filled..]).context("no reply came")?;
            ensure!(read > 0, "the reply broke off, or is too long");
            filled += read;
            let reply = String::from_utf8_lossy(&buffer[..filled]);
            let Some((head, body)) = reply.split_once("\r\n\r\n") else { continue };
            let is_right = head.starts_with("HTTP/1.1 200") && GREETING.starts_with(body);
            ensure!(is_right, "a wrong reply: {reply:?}");
            if body == GREETING {
                return Ok(());
            }
        }
    }
}
