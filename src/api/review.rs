//! Answers to the questions of who a caller is and what it may do. Every caller is an administrator.

use super::call::Call;
use super::{Answer, Error};

impl Call<'_> {
    pub fn review_caller(&mut self) -> Result<Answer, Error> {
        let kind = self.resource.kind.clone();
        let all = list!["*"];
        let status = match kind.name.as_str() {
            "SelfSubjectAccessReview" => map! {"allowed" => true},
            "SelfSubjectReview" => {
                let groups = list!["system:masters", "system:authenticated"];
                map! {"userInfo" => map! {"username" => "admin", "groups" => groups}}
            }
            "SelfSubjectRulesReview" => map! {
                "resourceRules" => list![map! {"verbs" => &all, "apiGroups" => &all, "resources" => &all}],
                "nonResourceRules" => list![map! {"verbs" => &all, "nonResourceURLs" => &all}],
                "incomplete" => false,
            },
            _ => return Err(Error::unsupported(&kind.plural)),
        };
        let mut body = self.decode_as(kind.api_version(), &kind.name)?;
        body["status"] = status;
        Ok(Answer::Other { code: 201, body })
    }
}
