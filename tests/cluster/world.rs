//! A server and its cluster under virtual time, driven as with kubectl.
//!
//! An object is named `kind/name`, or `kind/namespace/name` outside `default`.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use kube_settle::Json;
use kube_settle::api::{
    Change, Error, Key, KindId, PatchType, Propagation, Request, Revision, Server, Verb,
};
use kube_settle::cluster::{Behaviour, Cluster, Move, PodMatch, furnish};

/// What each move costs, so that a hot loop runs into the end of a wait.
const TIME_PER_MOVE: Duration = Duration::from_micros(10);
const LONGEST_SETTLING: Duration = Duration::from_secs(3600);

pub struct World {
    pub server: Server,
    pub cluster: Cluster,
    /// Makes the cluster's choices. At first it always takes the usual one.
    pub pick: Box<dyn FnMut(usize) -> usize>,
    /// Says which of the moves that are due comes next. At first it is the oldest.
    pub order: Box<dyn FnMut(usize) -> usize>,
    pub moves: usize,
    due: VecDeque<Move>,
    observed: Revision,
}

impl World {
    pub fn new(nodes: usize) -> World {
        let mut server = Server::new("2030-01-01T00:00:00Z".parse().unwrap(), 1);
        furnish(&mut server, nodes);
        World::taking_over(server)
    }

    pub fn taking_over(server: Server) -> World {
        let (cluster, observed) = (Cluster::new(&server), server.revision());
        let (pick, order) = (Box::new(|_| 0), Box::new(|_| 0));
        World { server, cluster, pick, order, moves: 0, due: VecDeque::new(), observed }
    }

    /// Creates the objects of a YAML stream.
    #[track_caller]
    pub fn create(&mut self, manifests: &str) {
        for manifest in serde_saphyr::from_multiple::<Json>(manifests).unwrap() {
            self.create_json(manifest);
        }
    }

    #[track_caller]
    pub fn create_json(&mut self, manifest: Json) {
        let kind =
            self.server.kind_of(manifest["apiVersion"].str(), manifest["kind"].str()).unwrap();
        let namespace = manifest["metadata"]["namespace"].as_str().unwrap_or("default");
        let key = Key::new(kind.id, if kind.namespaced { namespace } else { "" }, "");
        self.call(Request::new("user", Verb::Create, key).body(manifest)).unwrap();
    }

    /// Creates a pod from the fields of its `metadata` and `spec`, both as YAML without the braces.
    /// Unless it names containers, it has one, `main`, that runs `app`.
    #[track_caller]
    pub fn create_pod(&mut self, metadata: &str, spec: &str) {
        let mut pod = yaml(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{{metadata}}}, spec: {{{spec}}}}}"
        ));
        if pod["spec"]["containers"].is_null() {
            pod["spec"]["containers"] = yaml("[{name: main, image: app}]");
        }
        self.create_json(pod);
    }

    /// Sends a merge patch.
    #[track_caller]
    pub fn patch(&mut self, name: &str, patch: &str) {
        self.patch_as(PatchType::Merge, name, "", patch);
    }

    #[track_caller]
    pub fn patch_as(&mut self, how: PatchType, name: &str, subresource: &'static str, patch: &str) {
        let request = Request::new("user", Verb::Patch(how), self.key(name));
        self.call(request.subresource(subresource).body(yaml(patch))).unwrap();
    }

    #[track_caller]
    pub fn delete(&mut self, name: &str) {
        self.delete_with(name, Propagation::Background);
    }

    #[track_caller]
    pub fn delete_with(&mut self, name: &str, propagation: Propagation) {
        let mut request = Request::new("user", Verb::Delete, self.key(name));
        request.options.propagation = Some(propagation);
        self.call(request).unwrap();
    }

    pub fn call(&mut self, request: Request) -> Result<(), Error> {
        let answer = self.server.call(&request);
        self.observe();
        answer.map(drop)
    }

    pub fn behave(&mut self, image: &str, behaviour: Behaviour) {
        self.cluster.behave(&self.server, PodMatch::Image(image.into()), behaviour);
    }

    /// Runs until no move is left, now or later.
    #[track_caller]
    pub fn settle(&mut self) {
        let limit = self.server.now() + LONGEST_SETTLING;
        assert!(self.run_until(limit), "the cluster is still moving after {LONGEST_SETTLING:?}");
    }

    pub fn run_for(&mut self, seconds: f64) {
        let end = self.server.now() + Duration::from_secs_f64(seconds);
        self.run_until(end);
        self.server.set_now(end.max(self.server.now()));
    }

    /// Says whether the cluster fell idle before `end`.
    fn run_until(&mut self, end: Timestamp) -> bool {
        self.observe();
        while self.server.now() <= end {
            self.due.extend(std::iter::from_fn(|| self.cluster.next_move(self.server.now())));
            if !self.due.is_empty() {
                let next = self.due.remove((self.order)(self.due.len())).unwrap();
                self.cluster.make(&next, &mut self.server, &mut self.pick);
                self.moves += 1;
                self.observe();
                self.server.set_now(self.server.now() + TIME_PER_MOVE);
                continue;
            }
            match self.cluster.next_timer() {
                Some(at) if at <= end => self.server.set_now(at),
                later => return later.is_none(),
            }
        }
        false
    }

    /// Shows the cluster what has changed since the last call.
    pub fn observe(&mut self) {
        while let Some(change) = self.server.change(self.observed + 1) {
            self.cluster.observe(&self.server, change);
            self.observed += 1;
        }
    }

    /// The object, or `Null`.
    pub fn get(&self, name: &str) -> Json {
        self.server.get(&self.key(name)).map(|object| object.json().clone()).unwrap_or_default()
    }

    /// The objects of a kind, in all namespaces.
    pub fn list(&self, kind: &str) -> Vec<Json> {
        let kind = self.server.kind_named(kind).unwrap();
        self.server.list(kind.id, "").map(|object| object.json().clone()).collect()
    }

    /// A condition of the object, or `Null`.
    pub fn condition(&self, name: &str, condition_type: &str) -> Json {
        self.get(name)["status"]["conditions"].find("type", condition_type).clone()
    }

    pub fn is_ready(&self, name: &str) -> bool {
        self.condition(name, "Ready")["status"] == "True"
    }

    /// The messages of the events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        let events = self.server.list(KindId::EVENT, "").filter(|event| event["reason"] == reason);
        events.map(|event| event["message"].str().into()).collect()
    }

    /// Every change so far, in order.
    pub fn history(&self) -> impl Iterator<Item = &Change> {
        (1..=self.server.revision()).filter_map(|revision| self.server.change(revision))
    }

    pub fn key(&self, name: &str) -> Key {
        let (kind, rest) = name.split_once('/').unwrap();
        let kind = self.server.kind_named(kind).unwrap();
        let (namespace, name) =
            rest.split_once('/').unwrap_or((if kind.namespaced { "default" } else { "" }, rest));
        Key::new(kind.id, namespace, name)
    }
}

#[track_caller]
pub fn yaml(text: &str) -> Json {
    serde_saphyr::from_str(text).unwrap()
}
