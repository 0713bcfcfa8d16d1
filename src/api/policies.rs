//! ValidatingAdmissionPolicies.

use std::rc::Rc;

use super::call::Call;
use super::resource::Resource;
use super::webhooks::Attempt;
use super::{Error, Key, KindId, LabelSelector, Object, crd};
use crate::expr::{Expression, Value};
use crate::json::Json;

/// The reasons that a validation may give, with their codes. The first is the default.
const REASONS: [(&str, u16); 4] =
    [("Invalid", 422), ("Forbidden", 403), ("Unauthorized", 401), ("RequestEntityTooLarge", 413)];

/// Why a policy does not let a request pass.
struct Objection {
    message: String,
    reason: (&'static str, u16),
}

impl Objection {
    fn invalid(message: String) -> Objection {
        Objection { message, reason: REASONS[0] }
    }
}

impl Call<'_> {
    /// Holds the request to each policy that is bound to it. `new` is `Null` for a deletion.
    pub fn check_policies(&mut self, old: Option<&Json>, new: &Json) -> Result<(), Error> {
        let bindings =
            Vec::from_iter(self.server.list(KindId::ADMISSION_POLICY_BINDING, "").cloned());
        // A broken policy must not be able to prevent its own removal.
        if bindings.is_empty() || self.resource.kind.group == "admissionregistration.k8s.io" {
            return Ok(());
        }
        let attempt = Attempt { old: old.unwrap_or(&Json::Null), new };
        let mut outcome = Ok(());
        for binding in &bindings {
            let (name, actions) =
                (binding["spec"]["policyName"].text(), &binding["spec"]["validationActions"]);
            let who =
                format!("ValidatingAdmissionPolicy '{name}' with binding '{}'", binding.name());
            let Some(policy) = self.server.get(&Key::new(KindId::ADMISSION_POLICY, "", name))
            else {
                continue;
            };
            for objection in self.objections(&policy["spec"], &binding["spec"], attempt)? {
                if actions.items().contains(&"Deny".into()) {
                    outcome = outcome.and(Err(self.denial(&who, &objection, attempt)));
                } else if actions.items().contains(&"Warn".into()) {
                    self.warnings
                        .push(format!("Validation failed for {who}: {}", objection.message));
                }
            }
        }
        outcome
    }

    fn denial(&self, who: &str, objection: &Objection, attempt: Attempt<'_>) -> Error {
        let message = format!("{who} denied request: {}", objection.message);
        let mut refusal =
            self.resource.subject(attempt.object()["metadata"]["name"].str()).forbidden(&message);
        refusal.details["causes"] = list![map! {"message" => message}];
        let (reason, code) = objection.reason;
        Error { code, reason, ..refusal }
    }

    fn objections(
        &self,
        policy: &Json,
        binding: &Json,
        attempt: Attempt<'_>,
    ) -> Result<Vec<Objection>, Error> {
        let Some(resource) = self.matched(&policy["matchConstraints"], attempt)? else {
            return Ok(Vec::new());
        };
        if let Some(narrowing) = binding.get("matchResources")
            && self.matched(narrowing, attempt)?.is_none()
        {
            return Ok(Vec::new());
        }
        let all_params = match self.params(&policy["paramKind"], &binding["paramRef"]) {
            Ok(found) => found,
            Err(_) if policy["failurePolicy"] == "Ignore" => Vec::new(),
            Err(fault) => {
                return Ok(vec![Objection::invalid(format!(
                    "failed to configure binding: {fault}"
                ))]);
            }
        };
        let request = self.admission_request(&resource, attempt);
        let namespace =
            self.server.get(&Key::new(KindId::NAMESPACE, "", self.request.key.namespace.clone()));
        let mut objections = Vec::new();
        for params in all_params {
            let mut scope = [
                ("variables", Value::Map(Rc::default())),
                ("object", Value::new(&request["object"], None)),
                ("oldObject", Value::new(&request["oldObject"], None)),
                ("request", Value::new(&request, None)),
                ("params", Value::new(params, None)),
                ("namespaceObject", Value::new(namespace.map_or(&Json::Null, Object::json), None)),
            ];
            objections.extend(evaluate(policy, &mut scope)?);
        }
        Ok(objections)
    }

    /// The resource in the version that `constraints` ask for, if the attempt meets them.
    fn matched(&self, constraints: &Json, attempt: Attempt<'_>) -> Result<Option<Resource>, Error> {
        let name = &attempt.object()["metadata"]["name"];
        let under = |rules: &Json| {
            let names_it =
                |rule: &&Json| rule.get("resourceNames").is_none_or(|it| it.items().contains(name));
            let mut webhook = constraints.clone();
            webhook["rules"] = rules.items().iter().filter(names_it).cloned().collect();
            self.resource_for(&webhook, attempt)
        };
        if under(&constraints["excludeResourceRules"])?.is_some() {
            return Ok(None);
        }
        let (all, parts) = (list!["*"], list!["*/*"]);
        let any = map! {"operations" => &all, "apiGroups" => &all, "apiVersions" => &all, "resources" => parts, "scope" => "*"};
        under(constraints.get("resourceRules").unwrap_or(&list![any]))
    }

    /// Each value of `params` that the policy is to be tried with.
    fn params(&self, of: &Json, reference: &Json) -> Result<Vec<&Json>, String> {
        if of.is_null() || reference.is_null() {
            return Ok(vec![&Json::Null]);
        }
        let kind =
            self.server.kind_of(of["apiVersion"].str(), of["kind"].str()).ok_or_else(|| {
                format!(
                    "failed to find resource referenced by paramKind: '{}, Kind={}'",
                    of["apiVersion"].str(),
                    of["kind"].str()
                )
            })?;
        let namespace = match reference["namespace"].as_str() {
            None if !kind.namespaced => "",
            Some(_) if !kind.namespaced => {
                return Err(
                    "paramRef.namespace must not be provided for a cluster-scoped `paramKind`"
                        .into(),
                );
            }
            None if self.request.key.namespace.is_empty() => {
                return Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources".into());
            }
            named => named.unwrap_or(&self.request.key.namespace),
        };
        let selector = LabelSelector::from_json(&reference["selector"]).map_err(|it| it.message)?;
        let is_meant = |object: &&Object| match reference["name"].as_str() {
            Some(name) => object.name() == name,
            None => selector.matches(object.labels()),
        };
        let found =
            Vec::from_iter(self.server.list(kind.id, namespace).filter(is_meant).map(Object::json));
        if found.is_empty() && reference["parameterNotFoundAction"] == "Deny" {
            return Err(
                "no params found for policy binding with `Deny` parameterNotFoundAction".into()
            );
        }
        Ok(found)
    }
}

/// `scope` begins with `variables`, which this fills in.
fn evaluate<const N: usize>(
    policy: &Json,
    scope: &mut [(&str, Value<'_>); N],
) -> Result<Vec<Objection>, Error> {
    let failure = |source: &Json, fault| {
        let message = format!("expression '{}' resulted in error: {fault}", source.str());
        (policy["failurePolicy"] != "Ignore").then(|| Objection::invalid(message))
    };
    let mut undecided = None;
    for source in policy["matchConditions"].items().iter().map(|it| &it["expression"]) {
        match compile(source)?.holds(scope) {
            Ok(true) => {}
            Ok(false) => return Ok(Vec::new()),
            Err(fault) => undecided = undecided.or(Some(failure(source, fault))),
        }
    }
    if let Some(objection) = undecided {
        return Ok(Vec::from_iter(objection));
    }
    // One that has no value is left out, and so fails only what reads it.
    let mut variables = Vec::new();
    for variable in policy["variables"].items() {
        let value = compile(&variable["expression"])?.evaluate(scope).ok();
        variables.extend(value.map(|value| (Value::Str(variable["name"].text()), value)));
        scope[0].1 = Value::Map(Rc::new(variables.clone()));
    }
    let mut objections = Vec::new();
    for validation in policy["validations"].items() {
        match compile(&validation["expression"])?.holds(scope) {
            Ok(true) => {}
            Ok(false) => {
                let reason = REASONS.iter().find(|(reason, _)| validation["reason"] == *reason);
                let reason = *reason.unwrap_or(&REASONS[0]);
                objections.push(Objection { message: message(validation, scope)?, reason });
            }
            Err(fault) => objections.extend(failure(&validation["expression"], fault)),
        }
    }
    Ok(objections)
}

fn message<const N: usize>(
    validation: &Json,
    scope: &[(&str, Value<'_>); N],
) -> Result<String, Error> {
    let computed = validation.get("messageExpression").map(compile).transpose()?;
    let computed = computed.and_then(|expression| expression.evaluate(scope).ok());
    let computed =
        computed.as_ref().and_then(Value::as_str).filter(|text| !text.trim().contains('\n'));
    let given = [computed.unwrap_or_default(), validation["message"].str()].map(str::trim);
    Ok(match given.into_iter().find(|text| !text.is_empty()) {
        Some(text) => text.to_owned(),
        None => format!("failed expression: {}", validation["expression"].str().trim()),
    })
}

/// All callers are the same administrator here, so a policy that tells them apart cannot be judged.
fn compile(source: &Json) -> Result<Expression, Error> {
    let source = source.str();
    let compiled = crd::expression(source).ok();
    let compiled = compiled.filter(|it| !it.mentions("authorizer") && !source.contains("userInfo"));
    compiled.ok_or_else(|| {
        Error::unsupported(format_args!("the admission policy's expression `{source}`"))
    })
}
