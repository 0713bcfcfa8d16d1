//! What a program prints.

use std::sync::mpsc::Sender;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;

/// A longer line is cut in pieces.
const LINE_BYTES_MAX: u64 = 4096;

/// Sends each line that is not blank, without its colours.
pub async fn read_lines(pipe: Receiver, lines: Sender<String>) {
    let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
    while let Ok(1..) = (&mut pipe).take(LINE_BYTES_MAX).read_until(b'\n', &mut line).await {
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&line)).to_string();
        if !text.trim().is_empty() {
            let _ = lines.send(text.trim_end().to_owned());
        }
        line.clear();
    }
}
