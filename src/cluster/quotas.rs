//! Keeps the status of each ResourceQuota, by which the API server admits objects.

use std::collections::BTreeMap;

use super::actor::{Actor, Turn};
use super::queue::Queue;
use crate::api::{Change, Key, KindId, Object, Revision, Server, Usage};
use crate::json::{Json, Map, Text};

#[derive(Default)]
pub struct Quotas {
    /// By namespace, and then by quota.
    accounts: BTreeMap<Text, BTreeMap<Key, Account>>,
}

/// What is in use, counted once and then kept up from changes.
struct Account {
    quota: Object,
    counted_at: Revision,
    used: Usage,
}

impl Account {
    fn count(quota: &Object, server: &Server) -> Account {
        let (counted_at, used) = (server.revision(), Usage::default());
        let mut account = Account { quota: quota.clone(), counted_at, used };
        for kind in server.kinds().filter(|kind| kind.namespaced) {
            for object in server.list(kind.id, quota.namespace()) {
                let usage = account.usage(Some(object), server);
                account.add(&usage);
            }
        }
        account
    }

    /// What `object` takes of the amounts that the quota limits.
    fn usage(&self, object: Option<&Object>, server: &Server) -> Usage {
        let Some(object) = object.filter(|it| it.key().kind != KindId::EVENT) else {
            return Usage::default();
        };
        let mut usage = Usage::of(server.kind(object.key().kind), object, &self.quota);
        usage.0.retain(|name, _| self.quota["spec"]["hard"].get(name).is_some());
        usage
    }

    fn add(&mut self, usage: &Usage) {
        usage.0.iter().for_each(|(name, amount)| self.used.add(name, *amount));
    }

    /// Amounts that no kind can take, such as the count of one that is not served, stay unknown.
    fn status(&self, server: &Server) -> Json {
        let hard = &self.quota["spec"]["hard"];
        let names = hard.entries().iter().map(|(name, _)| name);
        let known = names.filter(|name| server.kinds().any(|kind| Usage::concerns(kind, name)));
        let used: Map = known.map(|name| (name.clone(), self.used.get(name).into())).collect();
        map! {"hard" => hard, "used" => (!used.is_empty()).then_some(used)}
    }
}

impl Actor for Quotas {
    fn name(&self) -> &'static str {
        "resourcequota-controller"
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let key = change.key();
        match key.kind {
            KindId::RESOURCE_QUOTA if change.writer != self.name() => queue.add(key.clone()),
            KindId::CUSTOM_RESOURCE_DEFINITION => {
                let quotas = self.accounts.values().flat_map(BTreeMap::keys);
                quotas.for_each(|quota| queue.add(quota.clone()));
            }
            _ => {}
        }
        let accounts = self.accounts.get_mut(&key.namespace).into_iter().flatten();
        for (quota, account) in accounts.filter(|(_, it)| it.counted_at < change.revision) {
            let [old, new] =
                [&change.old, &change.new].map(|it| account.usage(it.as_ref(), server));
            if old != new {
                account.used.subtract(&old);
                account.add(&new);
                queue.add(quota.clone());
            }
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let accounts = self.accounts.entry(key.namespace.clone()).or_default();
        let account = accounts.remove(key);
        let Some(quota) = turn.get(key) else {
            return self.accounts.retain(|_, accounts| !accounts.is_empty());
        };
        let account = account
            .filter(|account| account.quota["spec"] == quota["spec"])
            .unwrap_or_else(|| Account::count(&quota, turn.server));
        turn.update_status(&quota, account.status(turn.server));
        accounts.insert(key.clone(), account);
    }
}
