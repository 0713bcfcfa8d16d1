//! No thread of a controller reaches the network, so one that loads a kubeconfig itself cannot
//! reach the cluster that it names.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use libc::{addrinfo, msghdr, sockaddr, sockaddr_in, sockaddr_in6, sockaddr_un, socklen_t};

use crate::driver::Output;
use crate::driver::rust::inside::{report, tenant};

type WithAddress = unsafe extern "C" fn(c_int, *const sockaddr, socklen_t) -> c_int;

unsafe fn internet_address(address: *const sockaddr) -> Option<SocketAddr> {
    // SAFETY: the family says which type of address this is.
    unsafe {
        match c_int::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let address = address.cast::<sockaddr_in>().read_unaligned();
                let host = Ipv4Addr::from(u32::from_be(address.sin_addr.s_addr));
                Some((host, u16::from_be(address.sin_port)).into())
            }
            libc::AF_INET6 => {
                let address = address.cast::<sockaddr_in6>().read_unaligned();
                let host = Ipv6Addr::from(address.sin6_addr.s6_addr);
                Some((host, u16::from_be(address.sin6_port)).into())
            }
            _ => None,
        }
    }
}

/// Such as that of Docker, or of a database on this machine.
unsafe fn local_address(address: *const sockaddr, length: socklen_t) -> Option<String> {
    // SAFETY: the caller gives null, or an address of this length.
    unsafe {
        (c_int::from(address.as_ref()?.sa_family) == libc::AF_UNIX).then_some(())?;
        let whole = std::slice::from_raw_parts(address.cast::<u8>(), length as usize);
        let path = whole.get(std::mem::offset_of!(sockaddr_un, sun_path)..)?;
        Some(String::from_utf8_lossy(path).trim_matches('\0').into())
    }
}

/// Reports a controller's call to an address, and sets the error that refuses it.
unsafe fn refuses(address: *const sockaddr, length: socklen_t) -> bool {
    // SAFETY: the caller gives null, or an address of its family's type and of this length.
    unsafe {
        let named = |_| {
            let internet = internet_address(address).map(|address| address.to_string());
            internet.or_else(|| local_address(address, length))
        };
        let refused = tenant().and_then(named).is_some_and(|name| report(|| Output::Escaped(name)));
        if refused {
            *libc::__errno_location() = libc::ENETUNREACH;
        }
        refused
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn connect(socket: c_int, address: *const sockaddr, length: socklen_t) -> c_int {
    // SAFETY: the arguments are as glibc requires them, and pass unchanged.
    unsafe {
        if refuses(address, length) {
            return -1;
        }
        real!(c"connect" as WithAddress)(socket, address, length)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sendto(
    socket: c_int,
    data: *const c_void,
    size: usize,
    flags: c_int,
    address: *const sockaddr,
    length: socklen_t,
) -> isize {
    type SendTo = unsafe extern "C" fn(
        c_int,
        *const c_void,
        usize,
        c_int,
        *const sockaddr,
        socklen_t,
    ) -> isize;
    // SAFETY: the arguments are as glibc requires them, and pass unchanged.
    unsafe {
        if length > 0 && refuses(address, length) {
            return -1;
        }
        real!(c"sendto" as SendTo)(socket, data, size, flags, address, length)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sendmsg(socket: c_int, message: *const msghdr, flags: c_int) -> isize {
    type SendMessage = unsafe extern "C" fn(c_int, *const msghdr, c_int) -> isize;
    // SAFETY: the arguments are as glibc requires them, and pass unchanged.
    unsafe {
        if message
            .as_ref()
            .is_some_and(|it| it.msg_namelen > 0 && refuses(it.msg_name.cast(), it.msg_namelen))
        {
            return -1;
        }
        real!(c"sendmsg" as SendMessage)(socket, message, flags)
    }
}

/// glibc would ask a name server, by a way that passes none of the functions above.
#[unsafe(no_mangle)]
unsafe extern "C" fn getaddrinfo(
    mut host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    found: *mut *mut addrinfo,
) -> c_int {
    type LookUp = unsafe extern "C" fn(
        *const c_char,
        *const c_char,
        *const addrinfo,
        *mut *mut addrinfo,
    ) -> c_int;
    // SAFETY: `host` is null or a C string, as glibc requires too. The rest passes unchanged.
    unsafe {
        if !host.is_null() && tenant().is_some() {
            let name = CStr::from_ptr(host).to_string_lossy();
            if name == "localhost" {
                host = c"127.0.0.1".as_ptr();
            } else if name.parse::<IpAddr>().is_err() {
                report(|| Output::Escaped(name.into()));
                return libc::EAI_NONAME;
            }
        }
        real!(c"getaddrinfo" as LookUp)(host, service, hints, found)
    }
}

/// A controller's listener gets any free port of loopback. The one that it asks for may be held by
/// another run or by its own last life, and nobody is to call it anyway.
#[unsafe(no_mangle)]
unsafe extern "C" fn bind(socket: c_int, address: *const sockaddr, length: socklen_t) -> c_int {
    // SAFETY: all zeroes is a valid address of either type, and each goes with its own size.
    unsafe {
        let bind = real!(c"bind" as WithAddress);
        let bind_six = |host: Ipv6Addr| {
            let mut address: sockaddr_in6 = std::mem::zeroed();
            (address.sin6_family, address.sin6_addr.s6_addr) = (libc::AF_INET6 as _, host.octets());
            bind(socket, (&raw const address).cast(), size_of_val(&address) as _)
        };
        match tenant().and_then(|_| internet_address(address)) {
            None => bind(socket, address, length),
            Some(SocketAddr::V4(_)) => {
                let mut address: sockaddr_in = std::mem::zeroed();
                address.sin_family = libc::AF_INET as _;
                address.sin_addr.s_addr = libc::INADDR_LOOPBACK.to_be();
                bind(socket, (&raw const address).cast(), size_of_val(&address) as _)
            }
            Some(SocketAddr::V6(_)) if bind_six(Ipv6Addr::LOCALHOST) == 0 => 0,
            // Containers often have IPv6 sockets, but no `::1`.
            Some(SocketAddr::V6(_)) => bind_six(Ipv4Addr::LOCALHOST.to_ipv6_mapped()),
        }
    }
}
