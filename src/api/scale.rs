//! The `scale` subresource.

use super::call::Call;
use super::resource::Resource;
use super::schema::Schema;
use super::write::Form;
use super::{Answer, Causes, Error, LabelSelector, Verb, fields};
use crate::json::{Json, Text};

static API_VERSION: Text = Text::new_static("autoscaling/v1");

/// Stands for replicas that a custom object does not have, so that a patch must set them.
const UNSET: i64 = i32::MIN as i64;

impl Call<'_> {
    pub fn get_scale(&self) -> Result<Answer, Error> {
        let scale = self.resource.scale_of(&self.resource.show(&self.live()?))?;
        if scale["spec"]["replicas"] == UNSET {
            let path = self.resource.scale_path("specReplicasPath");
            return Err(Error::internal(format_args!(
                "the spec replicas field {path:?} does not exist"
            )));
        }
        Ok(Answer::Other { code: 200, body: scale })
    }

    pub fn write_scale(&mut self) -> Result<Answer, Error> {
        let schema = Schema::built_in(&API_VERSION, "Scale").expect("Scale is built in");
        let form = Form { api_version: &API_VERSION, kind: "Scale", schema: &schema, own: None };
        // A body that cannot be read is refused before its object is missed.
        let live =
            self.live().or_else(|absent| self.propose(&form, &Json::Null).and(Err(absent)))?;
        let resource = self.resource.clone();
        let parent = resource.show(&live);
        let path = resource.scale_path("specReplicasPath");
        let replicas: Vec<&str> = steps(path).collect();
        let mut current = resource.scale_of(&parent)?;
        current["metadata"].set("managedFields", fields::of_scale(&parent, &replicas));

        let mut scale = self.propose(&form, &current)?;
        self.admit_to_namespace(live.name(), false)?;
        self.call_webhooks(Some(&current), &mut scale)?;
        self.check_policies(Some(&current), &scale)?;
        let wanted = scale["spec"]["replicas"].int();
        if !resource.kind.is_custom() {
            let causes = Causes::default();
            causes.root(&scale).at("spec.replicas").non_negative();
            causes.into_result("autoscaling", "Scale", live.name())?;
        } else if wanted == UNSET && self.request.verb != Verb::Update {
            return Err(Error::bad_request(format!(
                "the spec replicas field {path:?} cannot be empty"
            )));
        }

        let mut object = parent.json().clone();
        *replicas.iter().fold(&mut object, |value, step| &mut value[*step]) = wanted.into();
        if let Some(version) = scale["metadata"].get("resourceVersion") {
            object["metadata"].set("resourceVersion", version);
        }
        fields::adopt_scale(&mut object, &replicas, &scale);
        let stored = self.update(&live, &parent, object, "")?;
        Ok(Answer::Other { code: 200, body: resource.scale_of(&resource.show(&stored))? })
    }
}

/// The real server turns the `Scale` of a custom object into its version with the converter of the
/// object. So an apply fails if it changes anything, or has to make up a first manager.
pub fn apply_to_custom(
    manager: &fields::Manager<'_>,
    scale: &Json,
    config: &Json,
    force: bool,
) -> Result<Json, Error> {
    let unconverted = |context: &str, name: &str| {
        Error::plain(format!(
            "{context} ({name}; autoscaling/v1, Kind=Scale) to proper version: \
             request to convert CR to an invalid group/version: autoscaling/v1"
        ))
    };
    manager.check_type(scale, config)?;
    if scale["metadata"]["managedFields"].is_null() {
        return Err(unconverted(
            "failed to create manager for existing fields: failed to convert live object",
            "/",
        ));
    }
    let (applied, decoded) = manager.apply(scale, config, force)?;
    let mut unmanaged = applied.clone();
    unmanaged["metadata"].set("managedFields", &scale["metadata"]["managedFields"]);
    let replicas = config["spec"].get("replicas");
    if unmanaged != *scale
        || !decoded.respelled.is_null()
        || replicas.is_some_and(|it| *it != scale["spec"]["replicas"])
    {
        let metadata = &config["metadata"];
        let name = format!("{}/{}", metadata["namespace"].str(), metadata["name"].str());
        return Err(unconverted("failed to convert new object", &name));
    }
    Ok(applied)
}

impl Resource {
    /// One of the paths of a definition's `scale`, or where the built-in workloads have it.
    fn scale_path(&self, name: &str) -> &str {
        match name {
            _ if self.kind.is_custom() => {
                self.version.definition["subresources"]["scale"][name].str()
            }
            "specReplicasPath" => ".spec.replicas",
            "statusReplicasPath" => ".status.replicas",
            _ => ".spec.selector",
        }
    }

    fn scale_of(&self, parent: &Json) -> Result<Json, Error> {
        let at = |name| steps(self.scale_path(name)).fold(parent, |value, step| &value[step]);
        let selector = match at("labelSelectorPath") {
            text if self.kind.is_custom() => text.str().to_owned(),
            labels if self.kind.group.is_empty() => {
                LabelSelector::from_json(&map! {"matchLabels" => labels})?.to_string()
            }
            selector => LabelSelector::from_json(selector)?.to_string(),
        };
        let replicas = at("specReplicasPath").as_i64().unwrap_or(UNSET);
        let metadata = ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"]
            .into_iter()
            .filter_map(|field| Some((field, parent["metadata"].get(field)?.clone())));
        Ok(map! {
            "apiVersion" => &API_VERSION,
            "kind" => "Scale",
            "metadata" => Json::Map(metadata.collect()),
            "spec" => map! {"replicas" => (replicas != 0).then_some(replicas)},
            "status" => map! {
                "replicas" => at("statusReplicasPath").int(),
                "selector" => (!selector.is_empty()).then_some(selector),
            },
        })
    }
}

/// The fields along a path such as `.spec.replicas`.
pub fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('.').skip(1)
}
