//! The frames between simulator and program. go/internal/lockstep/wire.go says what they hold.

use std::io::{self, Read};

use bytes::{Buf, BufMut, Bytes};

pub const VERSION: u64 = 2;

/// No object or log line is this long, so a longer field is a stray write to the socket.
const LONGEST_FIELD: u32 = 1 << 28;

#[derive(Clone, Copy)]
pub enum Sent {
    Start,
    Run,
    Quit,
    Reply,
    Open,
    Chunk,
    End,
    Break,
    Review,
    StandIn,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Heard {
    Hello,
    Idle,
    Clock,
    Died,
    Request,
    Closed,
    Began,
    Ended,
    Log,
    Panicked,
    Exited,
    Escaped,
    Hung,
    Call,
    Listening,
    Reviewed,
    StoodIn,
}

pub struct Frame {
    pub kind: Heard,
    pub id: u32,
    pub number: u64,
    pub fields: Vec<Bytes>,
}

pub fn encode(out: &mut Vec<u8>, kind: Sent, id: u32, number: u64, fields: &[&[u8]]) {
    out.put_u8(kind as u8);
    out.put_u32_le(id);
    out.put_u64_le(number);
    out.put_u32_le(fields.len() as u32);
    for field in fields {
        out.put_u32_le(field.len() as u32);
        out.put_slice(field);
    }
}

impl Frame {
    pub fn read(input: &mut impl Read) -> io::Result<Frame> {
        use Heard::*;
        const KINDS: &[Heard] = &[
            Hello, Idle, Clock, Died, Request, Closed, Began, Ended, Log, Panicked, Exited,
            Escaped, Hung, Call, Listening, Reviewed, StoodIn,
        ];
        let mut head = [0; 17];
        input.read_exact(&mut head)?;
        let mut head = &head[..];
        let kind = *KINDS.get(usize::from(head.get_u8())).ok_or(io::ErrorKind::InvalidData)?;
        let (id, number) = (head.get_u32_le(), head.get_u64_le());
        let fields = (0..head.get_u32_le()).map(|_| read_field(input)).collect::<Result<_, _>>()?;
        Ok(Frame { kind, id, number, fields })
    }

    /// Its first field.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.fields.first().map_or(&[], |field| &field[..])).into_owned()
    }

    pub fn request(&self) -> Option<http::Request<Bytes>> {
        let [method, uri, body, headers @ ..] = &self.fields[..] else { return None };
        let mut request = http::Request::builder().method(&method[..]).uri(&uri[..]);
        for [name, value] in headers.as_chunks().0 {
            request = request.header(&name[..], &value[..]);
        }
        request.body(body.clone()).ok()
    }

    /// The response that begins at the field `first`.
    pub fn response(&self, first: usize) -> Option<http::Response<Bytes>> {
        let (body, headers) = self.fields.get(first..)?.split_first()?;
        let head = http::Response::builder().status(self.number as u16);
        let pairs = headers.as_chunks().0.iter();
        pairs
            .fold(head, |head, [name, value]| head.header(&name[..], &value[..]))
            .body(body.clone())
            .ok()
    }
}

fn read_field(input: &mut impl Read) -> io::Result<Bytes> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    if length > LONGEST_FIELD {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut field = vec![0; length as usize];
    input.read_exact(&mut field)?;
    Ok(field.into())
}
