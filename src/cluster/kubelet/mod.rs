//! The kubelets of all nodes. They run nothing, and report what the scenario says would happen.

mod container;
mod mounts;
pub mod node;
mod resize;
mod sandbox;
mod status;

use std::net::Ipv4Addr;

use rustc_hash::FxHashMap;

use super::actor::{Actor, Turn};
use super::index::{Groups, alters};
use super::pods::{is_finished, node_key, node_name};
use super::queue::Queue;
use crate::api::{Change, Key, KindId, Object, Server};
use crate::json::Text;
use sandbox::Sandbox;

pub const NAME: &str = "kubelet";

/// Pods get the addresses of 10.128.0.0/9 in turn, clear of the usual ranges of services.
const FIRST_POD_ADDRESS: u32 = Ipv4Addr::new(10, 128, 0, 0).to_bits();
const POD_ADDRESSES: u32 = 1 << 23;

#[derive(Default)]
pub struct Kubelet {
    sandboxes: FxHashMap<Key, Sandbox>,
    /// Pods by the object that they wait for. One that waits for room is under its node.
    waiting: Groups<Key>,
    last_address: u32,
}

impl Actor for Kubelet {
    fn name(&self) -> &'static str {
        NAME
    }

    fn observe(&mut self, change: &Change, _: &Server, queue: &mut Queue<'_>) {
        match change.key().kind {
            KindId::POD => self.observe_pod(change, queue),
            KindId::NODE => {
                if change.new.as_ref().is_some_and(|node| !node::is_reported(node)) {
                    queue.add(change.key().clone());
                } else if change.old.is_none() {
                    queue.add_pods_on(&change.key().name);
                }
                self.wake(change.key(), queue);
            }
            KindId::CONFIG_MAP | KindId::SECRET | KindId::PERSISTENT_VOLUME_CLAIM => {
                self.wake(change.key(), queue);
            }
            _ => {}
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(object) = turn.get(key) else { return };
        let name = if key.kind == KindId::NODE { &key.name } else { node_name(&object) };
        let Some(node) = turn.get(&node_key(name)) else { return };
        if turn.behaviours.lost_since(name).is_some() {
            return;
        }
        if key.kind == KindId::NODE {
            node::report(&node, turn);
            turn.queue.add_pods_on(name);
        } else {
            self.sync(&object, &node, turn);
        }
    }
}

impl Kubelet {
    fn observe_pod(&mut self, change: &Change, queue: &mut Queue<'_>) {
        let (key, pod) = (change.key(), change.object());
        if node_name(pod).is_empty() {
            return;
        }
        if !self.waiting.is_empty() {
            self.wake(&node_key(node_name(pod)), queue);
        }
        if change.new.is_none() {
            self.sandboxes.remove(key);
            return queue.cancel(key.clone());
        }
        if change.old.is_none()
            && let Ok(address) = pod["status"]["podIP"].str().parse::<Ipv4Addr>()
            && let offset @ ..POD_ADDRESSES = address.to_bits().wrapping_sub(FIRST_POD_ADDRESS)
        {
            self.last_address = self.last_address.max(offset);
        }
        let concerns_it = alters(change, |pod| &pod["spec"])
            || alters(change, |pod| &pod["metadata"]["deletionTimestamp"])
            || alters(change, Object::labels)
            || (change.writer != NAME && alters(change, |pod| &pod["status"]));
        if concerns_it {
            queue.add(key.clone());
        }
    }

    fn wake(&mut self, awaited: &Key, queue: &mut Queue<'_>) {
        self.waiting.take(awaited).into_iter().for_each(|pod| queue.add(pod));
    }

    fn sync(&mut self, pod: &Object, node: &Object, turn: &mut Turn<'_>) {
        let key = pod.key();
        if is_finished(pod) && !self.sandboxes.contains_key(key) {
            if pod.is_terminating() && pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
                turn.delete_with(pod, None, Some(0));
            }
            return;
        }
        let sandbox = self.sandboxes.entry(key.clone()).or_insert_with(|| Sandbox::of(pod, turn));
        for awaited in sandbox.advance(pod, node, turn) {
            self.waiting.set(awaited, key, true);
        }
        if sandbox.address.is_empty() && sandbox.is_up() {
            sandbox.address = if pod["spec"]["hostNetwork"].is_true() {
                node::address(node).text()
            } else {
                self.last_address = self.last_address % (POD_ADDRESSES - 1) + 1;
                address_text(FIRST_POD_ADDRESS + self.last_address)
            };
        }
        turn.queue.cancel(key.clone());
        if let Some(due) = sandbox.due(pod) {
            turn.queue.add_at(key.clone(), due);
        }
        let written = turn.update_status(pod, status::of(pod, node, sandbox, turn.now()));
        if written.is_some() && sandbox.has_ended() {
            self.sandboxes.remove(key);
            if pod.is_terminating() {
                turn.queue.add(key.clone());
            }
        }
    }
}

fn address_text(bits: u32) -> Text {
    smol_str::format_smolstr!("{}", Ipv4Addr::from_bits(bits))
}
