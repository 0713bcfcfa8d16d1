//! CEL, for the rules of CustomResourceDefinitions and the conditions of scenarios.
