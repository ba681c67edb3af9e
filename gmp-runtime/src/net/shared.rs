//! The methods that several socket types have. Each type wraps a `Source` of its `std` namesake.

/// What every socket has.
macro_rules! socket {
    ($(#[$doc:meta])* $name:ident($std:ty), $address:ty $(, $prepare:path)?) => {
        $(#[$doc])*
        pub struct $name(pub(super) $crate::net::source::Source<$std>);

        impl $name {
            /// Takes over a socket from `std`, and puts it in non-blocking mode.
            ///
            /// # Errors
            /// The OS's, if it cannot change the mode.
            pub fn from_std(socket: $std) -> io::Result<Self> {
                $crate::sys::socket::adopt(socket.as_fd())?;
                $($prepare(&socket);)?
                Ok(Self::from_nonblocking(socket))
            }

            pub(super) fn from_nonblocking(socket: impl Into<$std>) -> Self {
                Self($crate::net::source::Source::new(socket.into()))
            }

            /// Takes the socket out of its runtime, and puts it back in blocking mode.
            ///
            /// # Errors
            /// If the socket has been closed, or the OS cannot change the mode.
            pub fn into_std(self) -> io::Result<$std> {
                self.0.open()?.set_nonblocking(false)?;
                Ok(self.0.into_inner())
            }

            /// Closes the socket now, though others still share it. Every operation, waiting or to
            /// come, fails with [`NotConnected`](io::ErrorKind::NotConnected).
            ///
            /// The descriptor's number stays taken until the drop, so nothing that still uses it
            /// can reach another file. Dropping alone closes the socket too.
            pub fn close(&self) {
                self.0.close(|socket| $crate::sys::socket::close_in_place(socket.as_fd()));
            }

            $crate::net::shared::delegate! {
                /// The address that this end is bound to.
                fn local_addr() -> $address;
                /// Takes the socket's pending error, `SO_ERROR`.
                fn take_error() -> Option<io::Error>;
            }
        }

        impl AsFd for $name {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.0.get().as_fd()
            }
        }

        impl std::os::fd::AsRawFd for $name {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                self.0.get().as_raw_fd()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.get().fmt(f)
            }
        }
    };
}

/// Methods that never wait, and are those of the `std` socket.
macro_rules! delegate {
    ($($(#[$doc:meta])* fn $method:ident($($arg:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        /// Those of [any operation](crate::net#errors).
        pub fn $method(&self, $($arg: $type),*) -> io::Result<$output> {
            self.0.open()?.$method($($arg),*)
        }
    )*};
}

/// The loops over `self.read`.
macro_rules! read_loops {
    () => {
        /// Fills `buf`, or fails with [`UnexpectedEof`](io::ErrorKind::UnexpectedEof). If it fails
        /// or is dropped, the count of bytes that it had read is lost.
        ///
        /// # Errors
        /// That one, or those of [`read`](Self::read).
        pub async fn read_exact(&self, mut buf: &mut [u8]) -> io::Result<()> {
            loop {
                match self.read(buf).await? {
                    count if count == buf.len() => return Ok(()),
                    0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                    count => buf = &mut buf[count..],
                }
            }
        }

        /// Appends to `buf` until the end of the stream, and returns how many bytes that was. If it
        /// fails or is dropped, `buf` has all that it had read.
        ///
        /// # Errors
        /// Those of [`read`](Self::read).
        pub async fn read_to_end(&self, buf: &mut Vec<u8>) -> io::Result<usize> {
            let [smallest, largest] = gmp_core::tuning::READ_CHUNKS;
            let (start, mut chunk) = (buf.len(), vec![0; smallest]);
            loop {
                let count = self.read(&mut chunk).await?;
                if count == 0 {
                    return Ok(buf.len() - start);
                }
                buf.extend_from_slice(&chunk[..count]);
                if count == chunk.len() {
                    chunk.resize(largest.min(2 * count), 0);
                }
            }
        }
    };
}

/// The loop over `self.write`.
macro_rules! write_loop {
    () => {
        /// Writes all of `buf`. If it fails or is dropped, a part may have been written, and the
        /// bytes of another G's write can come between the parts.
        ///
        /// # Errors
        /// Those of [`write`](Self::write), or [`WriteZero`](io::ErrorKind::WriteZero).
        pub async fn write_all(&self, mut buf: &[u8]) -> io::Result<()> {
            loop {
                match self.write(buf).await? {
                    count if count == buf.len() => return Ok(()),
                    0 => return Err(io::ErrorKind::WriteZero.into()),
                    count => buf = &buf[count..],
                }
            }
        }
    };
}

/// What a connected byte stream has. Its `std` type must be a `Stream`.
macro_rules! stream {
    ($name:ident, $address:ty) => {
        impl $name {
            /// Waits for bytes and reads some. Zero means that the peer will write no more, or that
            /// `buf` is empty. Dropping the future loses nothing.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.read(buf).await
            }

            /// [`read`](Self::read) into several buffers.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn read_vectored(
                &self,
                bufs: &mut [io::IoSliceMut<'_>],
            ) -> io::Result<usize> {
                self.0.read_vectored(bufs).await
            }

            /// [`read`](Self::read), but the bytes stay to be read again.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.peek(buf).await
            }

            /// Waits for room and writes some of `buf`. A closed peer is an error, never a signal.
            /// If the future is dropped, it has written nothing.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn write(&self, buf: &[u8]) -> io::Result<usize> {
                self.0.write(buf).await
            }

            /// [`write`](Self::write) from several buffers.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn write_vectored(&self, bufs: &[io::IoSlice<'_>]) -> io::Result<usize> {
                self.0.write_vectored(bufs).await
            }

            #[cfg(feature = "hyper")]
            pub(crate) fn monitor(&mut self) -> $crate::net::Monitor {
                self.0.monitor()
            }

            $crate::net::shared::read_loops!();
            $crate::net::shared::write_loop!();
            $crate::net::shared::delegate! {
                /// The address of the other end.
                fn peer_addr() -> $address;
                /// Ends reading, writing or both, and wakes whoever waits for that.
                fn shutdown(how: std::net::Shutdown) -> ();
            }
        }
    };
}

/// What a datagram socket has. `$nobody` is the sender that a socket which is shut down reports.
macro_rules! datagram {
    ($name:ident, $address:ty, $nobody:expr) => {
        impl $name {
            /// Sends one datagram to the connected peer.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
                self.0.run(Direction::Write, |io| $crate::sys::socket::send(io.as_fd(), buf)).await
            }

            /// Receives one datagram. What does not fit in `buf` is discarded.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn recv(&self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.receive(|io| io.recv(buf), || Ok(0)).await
            }

            /// [`recv`](Self::recv), with the sender's address.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
                self.0.receive(|io| io.recv_from(buf), || $nobody.map(|from| (0, from))).await
            }

            /// [`recv`](Self::recv), but the datagram stays to be received again.
            ///
            /// # Errors
            /// Those of [any operation](crate::net#errors).
            pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.receive(|io| $crate::sys::socket::peek(io.as_fd(), buf), || Ok(0)).await
            }

            $crate::net::shared::delegate! {
                /// The address of the connected peer.
                fn peer_addr() -> $address;
            }
        }
    };
}

pub(super) use {datagram, delegate, read_loops, socket, stream, write_loop};
