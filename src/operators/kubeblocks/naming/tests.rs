use super::*;

/// What three flat replicas, one of them `big`, get at first.
const BASE: &str = "{'': [0, 1], big: [2]}";
const NOTHING: &str = "{}";

/// The pods of workload `w`, with each template's name before its pods.
fn names(flat: bool, layout: &str, assigned: &str) -> Result<String, String> {
    let yaml = |text: &str| serde_saphyr::from_str::<serde_json::Value>(text).unwrap();
    let layout = serde_json::from_value(yaml(&format!("{{{layout}}}"))).unwrap();
    let layout = Layout { flat_instance_ordinal: flat, ..layout };
    let assigned: BTreeMap<String, Vec<u32>> = serde_json::from_value(yaml(assigned)).unwrap();
    let ordinals = |discrete| Ordinals { discrete, ranges: Vec::new() };
    let assigned =
        assigned.into_iter().map(|(template, held)| (template, ordinals(held))).collect();

    let mut pods: Vec<_> = instances("w", &layout, &assigned)?.into_iter().collect();
    pods.sort_by_key(|(pod, template)| (template.clone(), ordinal(pod)));
    let groups = pods.chunk_by(|a, b| a.1 == b.1).map(|group| {
        let pods: Vec<_> = group.iter().map(|(pod, _)| pod.as_str()).collect();
        format!("{} {}", group[0].1, pods.join(" ")).trim().to_owned()
    });
    Ok(groups.collect::<Vec<_>>().join("; "))
}

macro_rules! examples {
    ($flat:literal $($name:ident: $layout:expr, $assigned:expr => $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            let expected: Result<&str, &str> = $expected;
            assert_eq!(names($flat, $layout, $assigned).as_deref().map_err(String::as_str), expected);
        }
    )*};
}

examples! { false
    a_named_template_counts_for_itself:
        "replicas: 3, instances: [{name: big, replicas: 1}]", NOTHING => Ok("w-0 w-1; big w-big-0");
    an_offline_name_is_skipped:
        "replicas: 3, offlineInstances: [w-1]", NOTHING => Ok("w-0 w-2 w-3");
    an_offline_name_of_a_named_template_is_skipped:
        "replicas: 3, instances: [{name: big, replicas: 2}], offlineInstances: [w-big-0]", NOTHING
        => Ok("w-0; big w-big-1 w-big-2");
    a_pool_is_walked_in_ascending_order:
        "replicas: 3, instances: [{name: big, replicas: 2,
            ordinals: {ranges: [{start: 10, end: 11}], discrete: [5]}}]", NOTHING
        => Ok("w-0; big w-big-5 w-big-10");
    the_default_template_has_a_pool_too:
        "replicas: 2, ordinals: {ranges: [{start: 3, end: 5}]}, offlineInstances: [w-3]", NOTHING
        => Ok("w-4 w-5");
    running_out_of_pool_is_an_error:
        "replicas: 2, instances: [{name: big, replicas: 2, ordinals: {discrete: [7]}}]", NOTHING
        => Err("template \"big\" has too few ordinals for 2 replicas");
    templates_may_not_exceed_the_total:
        "replicas: 1, instances: [{name: big, replicas: 2}]", NOTHING
        => Err("the instance templates have more replicas than the 1 in all");
}

examples! { true
    flat_templates_share_one_sequence:
        "replicas: 3, instances: [{name: big, replicas: 1}]", NOTHING => Ok("w-0 w-1; big w-2");
    flat_templates_are_served_in_order_of_name:
        "replicas: 5, instances: [{name: z, replicas: 1}, {name: a, replicas: 2}]", NOTHING
        => Ok("w-0 w-1; a w-2 w-3; z w-4");
    the_default_template_grows_past_a_named_one:
        "replicas: 4, instances: [{name: big, replicas: 1}]", BASE => Ok("w-0 w-1 w-3; big w-2");
    the_same_spec_without_history_is_laid_out_differently:
        "replicas: 4, instances: [{name: big, replicas: 1}]", NOTHING => Ok("w-0 w-1 w-2; big w-3");
    a_named_template_grows_by_the_next_free_ordinal:
        "replicas: 4, instances: [{name: big, replicas: 2}]", BASE => Ok("w-0 w-1; big w-2 w-3");
    survivors_are_not_renumbered:
        "replicas: 2, instances: [{name: big, replicas: 1}]", BASE => Ok("w-0; big w-2");
    an_ordinal_freed_earlier_is_reused:
        "replicas: 3, instances: [{name: big, replicas: 2}]", "{'': [0], big: [2]}"
        => Ok("w-0; big w-1 w-2");
    an_ordinal_freed_by_the_same_change_is_not_reused:
        "replicas: 3, instances: [{name: big, replicas: 2}]", BASE => Ok("w-0; big w-2 w-3");
    an_offline_ordinal_is_replaced:
        "replicas: 3, instances: [{name: big, replicas: 1}], offlineInstances: [w-1]", BASE
        => Ok("w-0 w-3; big w-2");
    a_pool_keeps_what_it_has_and_adds_its_smallest:
        "replicas: 4, instances: [{name: big, replicas: 2,
            ordinals: {ranges: [{start: 100, end: 199}]}}]", "{'': [0, 1], big: [150]}"
        => Ok("w-0 w-1; big w-100 w-150");
    a_pool_takes_an_ordinal_from_the_default_template:
        "replicas: 5, instances: [{name: t1, replicas: 2, ordinals: {discrete: [1, 2]}}]",
        "{'': [0, 1]}" => Ok("w-0 w-3 w-4; t1 w-1 w-2");
    what_one_template_drops_no_other_takes_at_once:
        "replicas: 5, instances: [{name: t1, replicas: 1}, {name: t2, replicas: 1}]",
        "{'': [0, 1], t1: [2, 3, 4]}" => Ok("w-0 w-1 w-5; t1 w-2; t2 w-6");
    the_ordinals_of_a_removed_template_stay_used:
        "replicas: 3", BASE => Ok("w-0 w-1 w-3");
    a_pool_held_by_another_named_template_gives_a_partial_result:
        "replicas: 3, instances: [{name: new, replicas: 1, ordinals: {discrete: [2]}}]", BASE
        => Ok("w-0 w-1");
    pools_may_not_overlap:
        "replicas: 2, ordinals: {ranges: [{start: 0, end: 2000000000}]},
            instances: [{name: big, replicas: 1, ordinals: {discrete: [9]}}]", NOTHING
        => Err("the ordinals of templates \"\" and \"big\" overlap");
    a_range_may_not_be_reversed:
        "replicas: 1, ordinals: {ranges: [{start: 2, end: 1}]}", NOTHING
        => Err("the ordinal range 2-1 is reversed");
}
