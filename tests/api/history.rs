//! Reads and watches of the past.

use kube_settle::Json;
use kube_settle::api::{Caller, EventType, KindId, Server, Watch};

use crate::support::{Api, Call};
use crate::{CONFIG_MAPS, DEFINITIONS, WIDGETS, create, install_widgets, server};

fn get(query: &str) -> Call {
    Call::new("GET", &format!("{CONFIG_MAPS}?{query}"))
}

fn open(server: &mut Server, call: &Call, caller: &Caller) -> Watch {
    server.serve(&call.to_http().unwrap(), caller).watch.unwrap()
}

fn drain(watch: &mut Watch, server: &Server) -> Vec<EventType> {
    std::iter::from_fn(|| watch.next(server)).map(|event| event.event_type).collect()
}

#[test]
fn a_watch_that_compaction_overtakes_ends_with_410() {
    let mut server = server();
    let mut watch = open(&mut server, &get("watch=true"), &Caller::default());
    create(&mut server, "a");
    server.compact(server.revision());
    let event = Json::parse(&watch.next(&server).unwrap().line).unwrap();
    assert_eq!((event["type"].str(), event["object"]["code"].int()), ("ERROR", 410));
    assert!(watch.is_over());
}

#[test]
fn a_watch_that_kept_up_outlives_compaction() {
    let mut server = server();
    create(&mut server, "a");
    let mut watch = open(&mut server, &get("watch=true"), &Caller::default());
    server.compact(server.revision());
    create(&mut server, "b");
    assert_eq!(drain(&mut watch, &server), [EventType::Added; 2]);
}

#[test]
fn pages_and_exact_lists_expire_with_their_history() {
    let mut server = server();
    create(&mut server, "a");
    create(&mut server, "b");
    let page = server.ok(&get("limit=1"))["metadata"].clone();
    create(&mut server, "c");
    let next = get(&format!("continue={}", page["continue"].str()));
    let exact = get(&format!(
        "resourceVersionMatch=Exact&resourceVersion={}",
        page["resourceVersion"].str()
    ));
    assert_eq!(server.ok(&next)["items"].items().len(), 1);
    server.compact(server.revision());
    for call in [next, exact] {
        assert_eq!(server.send(&call).unwrap().body["reason"], "Expired");
    }
}

#[test]
fn only_reads_that_accept_a_stale_state_see_a_lagging_one() {
    let mut server = server();
    create(&mut server, "a");
    let lagging = Caller { lagging_at: Some(server.revision()), ..Caller::default() };
    create(&mut server, "b");
    let at_least_b = format!("resourceVersion={}", server.revision());
    create(&mut server, "c");
    for (query, count) in [("resourceVersion=0", 1), (&at_least_b, 2), ("", 3)] {
        let response = server.serve(&get(query).to_http().unwrap(), &lagging).response;
        assert_eq!(Json::parse(response.body()).unwrap()["items"].items().len(), count, "{query}");
    }
}

#[test]
fn a_bookmark_moves_past_changes_of_other_kinds() {
    let mut server = server();
    let call = get("watch=true&allowWatchBookmarks=true&timeoutSeconds=7");
    let mut watch = open(&mut server, &call, &Caller::default());
    assert_eq!(watch.deadline().duration_since(server.now()).as_secs(), 7);
    install_widgets(&mut server);
    assert_eq!(drain(&mut watch, &server), []);
    let bookmark = Json::parse(&watch.bookmark(&server).unwrap().line).unwrap();
    assert_eq!(
        bookmark["object"]["metadata"]["resourceVersion"].str(),
        server.revision().to_string()
    );
}

#[test]
fn a_watch_sees_the_objects_of_a_deleted_definition_go_and_then_ends() {
    let mut server = server();
    install_widgets(&mut server);
    let call = Call::new("GET", &format!("{WIDGETS}?watch=true"));
    let mut watch = open(&mut server, &call, &Caller::default());
    server.ok(&Call::new("DELETE", &format!("{DEFINITIONS}/widgets.example.com")));
    assert_eq!(drain(&mut watch, &server), [EventType::Added, EventType::Deleted]);
    assert!(watch.is_over());
}

#[test]
fn a_clone_goes_its_own_way_and_never_repeats_a_uid() {
    let mut server = server();
    create(&mut server, "a");
    let mut clone = server.clone();
    clone.reseed(0);
    create(&mut clone, "b");
    install_widgets(&mut clone);
    assert_eq!(server.list(KindId::CONFIG_MAP, "").count(), 1);
    assert!(server.kind_named("widgets").is_none());
    let uids: std::collections::BTreeSet<_> = clone.objects().map(|object| object.uid()).collect();
    assert_eq!(uids.len(), clone.objects().count());
}
