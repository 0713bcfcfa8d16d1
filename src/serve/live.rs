//! A server and its cluster, in real time.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, interval_at, timeout, timeout_at};

use super::retention::Retention;
use super::{Body, Front};
use crate::api::{Caller, Revision, Server, Watch};
use crate::cluster::Cluster;

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
/// A watch reads on from the history only when its client has taken the last chunk, so a stalled
/// one holds about this much.
const CHUNK_BYTES: usize = 64 << 10;
/// Requests are answered between batches, however much the cluster has to do.
const MOVES_PER_BATCH: usize = 16;
/// How long the server goes without looking for what has expired.
const IDLE_MAX: Duration = Duration::from_secs(10);

/// Answers requests as they come, and lets the cluster move as soon as it can.
#[derive(Clone)]
pub struct Live(Arc<Mutex<State>>);

struct State {
    server: Server,
    cluster: Option<Cluster>,
    retention: Retention,
    /// The latest change that the cluster has seen. Watches and the cluster sleep on it.
    observed: watch::Sender<Revision>,
    /// The server's clock runs on from where it stood, which need not be the present.
    clock_offset: SignedDuration,
}

impl Live {
    /// Without a cluster, only requests change what the server holds.
    pub fn new(server: Server, cluster: Option<Cluster>) -> Live {
        Live(Arc::new(Mutex::new(State {
            observed: watch::Sender::new(server.revision()),
            clock_offset: server.now().duration_since(Timestamp::now()),
            retention: Retention::default(),
            server,
            cluster,
        })))
    }

    /// Serves at `front` until dropped.
    pub async fn run(self, front: Front) -> Infallible {
        let live = self.clone();
        tokio::select! {
            never = self.work() => never,
            never = front.run(move |request| std::future::ready(Ok(live.answer(&request)))) => never,
        }
    }

    /// Lends the server, as to a client in this process.
    pub fn with_server<T>(&self, work: impl FnOnce(&mut Server) -> T) -> T {
        let mut state = self.state();
        let result = work(&mut state.server);
        state.observe();
        result
    }

    fn answer(&self, request: &Request<Bytes>) -> Response<Body> {
        let mut state = self.state();
        let exchange =
            state.server.serve(request, &Caller { name: "client".into(), lagging_at: None });
        state.observe();
        let Some(watch) = exchange.watch else {
            return exchange.response.map(Body::Whole);
        };
        let (sender, receiver) = mpsc::channel(1);
        let deadline = Instant::now() + state.time_until(watch.deadline());
        tokio::spawn(self.clone().stream(watch, sender, deadline));
        exchange.response.map(|_| Body::Stream(receiver))
    }

    async fn stream(self, mut watch: Watch, client: mpsc::Sender<Bytes>, deadline: Instant) {
        tokio::select! {
            () = client.closed() => return,
            _ = timeout_at(deadline, self.follow(&mut watch, &client)) => {}
        }
        // A parting bookmark lets the client resume from the present.
        if let Some(bookmark) = watch.bookmark(&self.state().server).filter(|_| !watch.is_over()) {
            let _ = client.try_send(bookmark.line);
        }
    }

    /// Sends events until the watch is over or the client is gone.
    async fn follow(&self, watch: &mut Watch, client: &mpsc::Sender<Bytes>) {
        let mut changes = self.state().observed.subscribe();
        let mut bookmarks = interval_at(Instant::now() + BOOKMARK_INTERVAL, BOOKMARK_INTERVAL);
        while !watch.is_over()
            && let Ok(room) = client.reserve().await
        {
            let chunk = next_chunk(watch, &self.state().server);
            if !chunk.is_empty() {
                room.send(chunk.into());
            } else if !watch.is_over() {
                tokio::select! {
                    _ = changes.changed() => {}
                    _ = bookmarks.tick() => {
                        if let Some(bookmark) = watch.bookmark(&self.state().server) {
                            room.send(bookmark.line);
                        }
                    }
                }
            }
        }
    }

    async fn work(&self) -> Infallible {
        let mut changes = self.state().observed.subscribe();
        loop {
            let idle = self.state().work();
            if idle.is_zero() {
                tokio::task::yield_now().await;
            } else {
                let _ = timeout(idle, changes.changed()).await;
            }
        }
    }

    /// The state, with its clock set. A request that panicked does not stop the others.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = state.server.now().max(Timestamp::now() + state.clock_offset);
        state.server.set_now(now);
        state
    }
}

impl State {
    /// Makes a batch of moves, and says how long it may be until the next.
    fn work(&mut self) -> Duration {
        self.retention.expire_events(&mut self.server);
        self.observe();
        for _ in 0..MOVES_PER_BATCH {
            let Some(cluster) = &mut self.cluster else { return IDLE_MAX };
            let Some(next) = cluster.next_move(self.server.now()) else {
                let timer = cluster.next_timer();
                return timer.map_or(IDLE_MAX, |at| self.time_until(at).min(IDLE_MAX));
            };
            cluster.make(&next, &mut self.server, &mut |_| 0);
            self.observe();
        }
        Duration::ZERO
    }

    /// Passes on the changes since the last call.
    fn observe(&mut self) {
        let (seen, latest) = (*self.observed.borrow(), self.server.revision());
        for change in (seen + 1..=latest).filter_map(|revision| self.server.change(revision)) {
            self.retention.observe(change, self.server.now());
            if let Some(cluster) = &mut self.cluster {
                cluster.observe(&self.server, change);
            }
        }
        self.retention.compact(&mut self.server);
        self.observed.send_if_modified(|observed| std::mem::replace(observed, latest) != latest);
    }

    fn time_until(&self, time: Timestamp) -> Duration {
        time.duration_since(self.server.now()).try_into().unwrap_or_default()
    }
}

fn next_chunk(watch: &mut Watch, server: &Server) -> Vec<u8> {
    let mut chunk = Vec::new();
    while chunk.len() < CHUNK_BYTES
        && let Some(event) = watch.next(server)
    {
        chunk.extend_from_slice(&event.line);
    }
    chunk
}
