//! Scenario files, manifests and conditions, read and tried against a bare API server.

mod actions;
mod conditions;
mod format;
mod manifests;
mod mistakes;

use std::path::Path;

use kube_settle::Json;
use kube_settle::api::Server;
use kube_settle::cluster::furnish;
use kube_settle::scenario::{
    Action, Condition, InputError, Place, Remembered, Scenario, Scope, StepKind,
};
use tempfile::TempDir;

const BACKUPS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups, shortNames: [bk]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              copies: {type: integer, minimum: 0}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              phase: {type: string}
              done: {type: integer}
              observedGeneration: {type: integer}
              conditions:
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

const NIGHTLY: &str =
    "{apiVersion: example.com/v1, kind: Backup, metadata: {name: nightly}, spec: {copies: 1}}";

fn pod(name: &str, labels: &str) -> String {
    let spec = "{containers: [{name: web, image: 'web:1'}, {name: log, image: 'log:1'}]}";
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{{labels}}}}}, spec: {spec}}}"
    )
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// Loads and checks `main.ron` among `files`. An error is given with paths relative to them.
fn load(files: &[(&str, &str)]) -> Result<Vec<Scenario>, String> {
    let folder = folder(files);
    let checked = |scenarios: Vec<Scenario>| {
        scenarios.iter().try_for_each(|scenario| scenario.check(&Bench::new().server))?;
        Ok(scenarios)
    };
    let relative =
        |error: InputError| error.to_string().replace(&format!("{}/", folder.path().display()), "");
    Scenario::load(&folder.path().join("main.ron")).and_then(checked).map_err(relative)
}

/// A server with three nodes and the kind `Backup`, on which nothing happens by itself.
struct Bench {
    server: Server,
    remembered: Remembered,
}

impl Bench {
    fn new() -> Bench {
        let mut server = Server::new("2027-01-01T00:00:00Z".parse().unwrap(), 1);
        furnish(&mut server, 3);
        let mut bench = Bench { server, remembered: Remembered::new() };
        bench.apply(BACKUPS);
        bench
    }

    fn act(&mut self, action: &Action) -> Result<(), String> {
        for request in action.requests(&self.server, "scenario")? {
            self.server.call(&request).map_err(|error| error.message)?;
        }
        Ok(())
    }

    fn apply(&mut self, text: &str) {
        for (action, _) in Action::manifests(text, Path::new("test.yaml")).unwrap() {
            self.act(&action).unwrap();
        }
    }

    /// Takes steps that act or remember, and gives the scenario that has them and `fields`.
    fn run_with(&mut self, steps: &str, fields: &str) -> Result<Scenario, String> {
        let text = format!("Scenario(steps: [{steps}], {fields})");
        let scenario = Scenario::parse(&text, Path::new("test.ron")).unwrap().remove(0);
        scenario.check(&self.server).unwrap();
        for step in &scenario.steps {
            match &step.kind {
                StepKind::Act(action) => self.act(action)?,
                StepKind::Remember(named) => {
                    let value = named.condition.value(self.scope()).unwrap().unwrap();
                    self.remembered.insert(named.name.clone(), value);
                }
                _ => panic!("cannot {}", step.summary),
            }
        }
        Ok(scenario)
    }

    fn run(&mut self, steps: &str) {
        self.run_with(steps, "").unwrap();
    }

    fn scope(&self) -> Scope<'_> {
        Scope { server: &self.server, remembered: &self.remembered, request: None }
    }

    fn condition(&self, source: &str) -> Condition {
        let condition = Condition::compile(source, Place::default()).unwrap();
        condition.check(&self.server).unwrap();
        condition
    }

    fn value(&self, source: &str) -> Json {
        self.condition(source).value(self.scope()).unwrap().unwrap_or_default()
    }

    #[track_caller]
    fn assert(&self, source: &str) {
        let seen = self.condition(source).explain(self.scope()).values;
        assert_eq!(self.value(source), true, "{source}: {seen:#?}");
    }
}
