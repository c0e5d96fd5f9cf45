use pintle_value::{ApiError, Value};

use super::Extension;
use crate::options::DeleteOptions;
use crate::verbs::delete::Step;
use crate::{Call, Result};

pub(super) struct SystemClasses;

impl Extension for SystemClasses {
    fn plan_delete(&self, call: &Call, _: &mut Value, _: &DeleteOptions) -> Result<Option<Step>> {
        if pintle_kinds::is_system_priority_class(call.name) {
            let why = "this is a system priority class and cannot be deleted";
            return Err(ApiError::forbidden(call.handle.qualified(), call.name, why));
        }
        Ok(None)
    }
}
