//! What the claims of a pod mean for where it can run.

use super::filter::Obstacle;
use super::nodes::Node;
use crate::api::{Key, Object};
use crate::cluster::actor::Turn;
use crate::cluster::placement::selects_node;
use crate::cluster::pods::{claim_of, occupies_node};
use crate::cluster::volumes::{self, binding};
use crate::json::Json;

#[derive(Default)]
pub struct Claims {
    /// The node selectors of the volumes that are bound already.
    reach: Vec<Json>,
    /// Those that wait for their first consumer, the smallest first.
    waiting: Vec<Waiting>,
    /// Another pod has a claim that only one pod may use.
    in_use: bool,
}

struct Waiting {
    claim: Object,
    class: Object,
    /// The existing volumes that would do, the best first.
    volumes: Vec<Object>,
}

impl Claims {
    /// Fails with a reason that rules out all nodes at once.
    pub fn of(pod: &Object, turn: &Turn<'_>) -> Result<Claims, String> {
        let mut claims = Claims::default();
        let mut seen = Vec::new();
        for volume in pod["spec"]["volumes"].items() {
            let Some(key) = claim_of(pod, volume).filter(|key| !seen.contains(key)) else {
                continue;
            };
            let name = &key.name;
            let claim = turn.get(&key).ok_or_else(|| match volume["ephemeral"] {
                Json::Null => format!("persistentvolumeclaim \"{name}\" not found"),
                _ => format!("waiting for ephemeral volume controller to create the persistentvolumeclaim \"{name}\""),
            })?;
            claims.add(claim, turn)?;
            seen.push(key);
        }
        claims.waiting.sort_by_key(|waiting| volumes::requested(&waiting.claim));
        Ok(claims)
    }

    fn add(&mut self, claim: Object, turn: &Turn<'_>) -> Result<(), String> {
        let (name, volume_name) = (claim.name(), claim["spec"]["volumeName"].str());
        if claim["status"]["phase"] == "Lost" {
            return Err(format!(
                "persistentvolumeclaim \"{name}\" bound to non-existent persistentvolume \"{volume_name}\""
            ));
        }
        if claim.is_terminating() {
            return Err(format!("persistentvolumeclaim \"{name}\" is being deleted"));
        }
        self.in_use |=
            claim["spec"]["accessModes"][0] == "ReadWriteOncePod" && is_mounted(claim.key(), turn);
        if binding::is_bound(&claim) {
            let volume = turn.server.get(&volumes::volume_key(volume_name));
            self.reach
                .extend(volume.map(|volume| volume["spec"]["nodeAffinity"]["required"].clone()));
            return Ok(());
        }
        let class = volumes::class_of(&claim, turn)
            .filter(|class| binding::waits_for_consumer(class) && volume_name.is_empty());
        let class = class.ok_or("pod has unbound immediate PersistentVolumeClaims")?;
        self.waiting.push(Waiting { volumes: binding::volumes_for(&claim, turn), claim, class });
        Ok(())
    }

    pub fn obstacle(&self, node: &Node) -> Option<Obstacle> {
        if self.in_use {
            Some(Obstacle::ClaimInUse)
        } else if !self.reach.iter().all(|selector| selects_node(selector, &node.object)) {
            Some(Obstacle::VolumeAffinity)
        } else {
            self.plan(node).is_none().then_some(Obstacle::NoVolume)
        }
    }

    /// Binds the waiting claims for a pod on `node`, and says whether that worked. The real
    /// scheduler holds the pod's place while others do this. Here they do it within its move.
    pub fn bind(&self, node: &Node, turn: &mut Turn<'_>) -> bool {
        let plan = self.plan(node).unwrap_or_default();
        self.waiting.iter().zip(plan).all(|(Waiting { claim, class, .. }, volume)| {
            let bound = match volume {
                Some(volume) => {
                    turn.on_behalf_of(volumes::NAME, |turn| binding::bind(claim, volume, turn))
                }
                None => {
                    let annotations = map! {binding::SELECTED_NODE => &node.name};
                    turn.patch(claim, map! {"metadata" => map! {"annotations" => annotations}})
                        .and_then(|claim| {
                            turn.on_behalf_of(volumes::NAME, |turn| {
                                binding::provision(&claim, class, turn)
                            })
                        })
                }
            };
            bound.is_some()
        })
    }

    /// For each waiting claim, the volume that it would get on `node`, or none if one would be made.
    fn plan(&self, node: &Node) -> Option<Vec<Option<&Object>>> {
        let mut plan: Vec<Option<&Object>> = Vec::new();
        for Waiting { class, volumes, .. } in &self.waiting {
            let volume = volumes.iter().find(|volume| {
                selects_node(&volume["spec"]["nodeAffinity"]["required"], &node.object)
                    && !plan.iter().flatten().any(|taken| taken.key() == volume.key())
            });
            if volume.is_none() && !binding::provisions_for(class, &node.object) {
                return None;
            }
            plan.push(volume);
        }
        Some(plan)
    }
}

fn is_mounted(claim: &Key, turn: &Turn<'_>) -> bool {
    turn.fetch(turn.index.pods_using(claim)).iter().any(|pod| occupies_node(pod))
}
