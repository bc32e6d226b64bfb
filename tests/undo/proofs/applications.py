from tests.undo.proofs.case import cases, pair
from tests.undo.world import TASK, function, machine, tags

QUEUE, TOPIC, FUNCTION = {"QueueUrl": "$queue"}, {"TopicArn": "$topic"}, {"FunctionName": "$function"}
LOGS, RULE, CLUSTER = {"logGroupName": "$logs"}, {"Name": "$rule"}, {"cluster": "$cluster"}
QUEUE_ARN = "arn:aws:sqs:us-east-1:123456789012:jobs"
ALIAS = {**FUNCTION, "Name": "live"}
FILTER = {**LOGS, "filterName": "errors"}
METRIC = [{"metricName": "errors", "metricNamespace": "app", "metricValue": "1"}]
ALARM = {
    "AlarmName": "cpu",
    "Namespace": "AWS/EC2",
    "MetricName": "CPUUtilization",
    "Statistic": "Average",
    "Period": 60,
    "EvaluationPeriods": 1,
    "Threshold": 80,
    "ComparisonOperator": "GreaterThanThreshold",
}
ALARMS = ("DescribeAlarms", {}, "MetricAlarms[].[AlarmName, Threshold, Period, MetricName, ActionsEnabled]")
TARGETS = {"Rule": "$rule", "Targets": [{"Id": "1", "Arn": QUEUE_ARN}]}
PERMISSION = {"StatementId": "s3", "Action": "lambda:InvokeFunction", "Principal": "s3.amazonaws.com"}

# fmt: off
CASES = [
    *cases("sqs", ("ListQueues", {}), ("CreateQueue", {"QueueName": "new"})),
    *cases("sqs", ("GetQueueAttributes", {**QUEUE, "AttributeNames": ["VisibilityTimeout", "DelaySeconds"]}), ("SetQueueAttributes", {**QUEUE, "Attributes": {"VisibilityTimeout": "99", "DelaySeconds": "5"}})),
    *pair("sqs", ("ListQueueTags", QUEUE, "Tags || `{}`"), ("TagQueue", {**QUEUE, "Tags": {"a": "1"}}), ("UntagQueue", {**QUEUE, "TagKeys": ["a", "b"]}), ("TagQueue", {**QUEUE, "Tags": {"a": "2", "b": "2"}})),
    *cases("sns", ("ListTopics", {}), ("CreateTopic", {"Name": "new"})),
    *cases("sns", ("ListSubscriptions", {}), ("Subscribe", {**TOPIC, "Protocol": "sqs", "Endpoint": QUEUE_ARN})),
    *cases("sns", ("GetTopicAttributes", TOPIC), ("SetTopicAttributes", {**TOPIC, "AttributeName": "DisplayName", "AttributeValue": "News"})),
    *cases("sns", ("GetSubscriptionAttributes", {"SubscriptionArn": "$subscription"}, "Attributes.RawMessageDelivery || 'false'"),
        ("SetSubscriptionAttributes", {"SubscriptionArn": "$subscription", "AttributeName": "RawMessageDelivery", "AttributeValue": "true"})),
    *pair("sns", ("ListTagsForResource", {"ResourceArn": "$topic"}), ("TagResource", {"ResourceArn": "$topic", "Tags": tags(a="1")}), ("UntagResource", {"ResourceArn": "$topic", "TagKeys": ["a"]})),
    *cases("lambda", ("ListFunctions", {}), ("CreateFunction", function("new"))),
    *cases("lambda", ("GetFunctionConfiguration", FUNCTION, "[Timeout, Environment, Description]"),
        ("UpdateFunctionConfiguration", {**FUNCTION, "Timeout": 30, "Description": "new", "Environment": {"Variables": {"MODE": "x"}}})),
    *cases("lambda", ("GetPolicy", FUNCTION, "Policy"), ("AddPermission", {**FUNCTION, **PERMISSION}, ("AddPermission", {**FUNCTION, **PERMISSION, "StatementId": "old"}))),
    *cases("lambda", ("ListEventSourceMappings", {"EventSourceArn": QUEUE_ARN}),
        ("CreateEventSourceMapping", {**FUNCTION, "EventSourceArn": QUEUE_ARN, "Tags": {"queue": "$queue"}})),
    *pair("lambda", ("GetFunctionConcurrency", FUNCTION), ("PutFunctionConcurrency", {**FUNCTION, "ReservedConcurrentExecutions": 5}), ("DeleteFunctionConcurrency", FUNCTION)),
    *pair("lambda", ("GetAlias", ALIAS, "[FunctionVersion, Description]"), ("CreateAlias", {**ALIAS, "FunctionVersion": "$LATEST", "Description": "old"}), ("DeleteAlias", ALIAS), ("UpdateAlias", {**ALIAS, "Description": "new"})),
    *pair("lambda", ("ListTags", {"Resource": "$function"}), ("TagResource", {"Resource": "$function", "Tags": {"a": "1"}}), ("UntagResource", {"Resource": "$function", "TagKeys": ["a"]})),
    *cases("logs", ("DescribeLogGroups", {}), ("CreateLogGroup", {"logGroupName": "new"})),
    *pair("logs", ("DescribeLogGroups", {}), ("PutRetentionPolicy", {**LOGS, "retentionInDays": 7}), ("DeleteRetentionPolicy", LOGS), ("PutRetentionPolicy", {**LOGS, "retentionInDays": 30})),
    *pair("logs", ("DescribeMetricFilters", LOGS, "metricFilters[].[filterName, filterPattern, metricTransformations]"), ("PutMetricFilter", {**FILTER, "filterPattern": "ERROR", "metricTransformations": METRIC}), ("DeleteMetricFilter", FILTER)),
    *pair("cloudwatch", ALARMS, ("PutMetricAlarm", ALARM), ("DeleteAlarms", {"AlarmNames": ["cpu"]}), ("PutMetricAlarm", {**ALARM, "Threshold": 5})),
    *cases("cloudwatch", ALARMS,
        ("DisableAlarmActions", {"AlarmNames": ["cpu"]}, ("PutMetricAlarm", {**ALARM, "ActionsEnabled": True})),
        ("EnableAlarmActions", {"AlarmNames": ["cpu"]}, ("PutMetricAlarm", {**ALARM, "ActionsEnabled": False}))),
    *pair("cloudwatch", ("GetDashboard", {"DashboardName": "main"}), ("PutDashboard", {"DashboardName": "main", "DashboardBody": '{"widgets": []}'}), ("DeleteDashboards", {"DashboardNames": ["main"]})),
    *cases("events", ("ListEventBuses", {}), ("CreateEventBus", {"Name": "new"})),
    *cases("events", ("ListRules", {}), ("PutRule", {"Name": "new", "ScheduleExpression": "rate(1 hour)"}), ("PutRule", {**RULE, "ScheduleExpression": "rate(1 hour)"}), ("DeleteRule", RULE)),
    *pair("events", ("ListRules", {}), ("DisableRule", RULE), ("EnableRule", RULE)),
    *pair("events", ("ListTargetsByRule", {"Rule": "$rule"}), ("PutTargets", TARGETS), ("RemoveTargets", {"Rule": "$rule", "Ids": ["1"]})),
    *cases("ecs", ("DescribeClusters", {"clusters": ["new"]}, "clusters[?status == 'ACTIVE']"), ("CreateCluster", {"clusterName": "new"})),
    *cases("ecs", ("ListTaskDefinitions", {"status": "ACTIVE"}), ("RegisterTaskDefinition", TASK)),
    *cases("ecs", ("DescribeServices", {**CLUSTER, "services": ["$service", "new"]}, "services[?status == 'ACTIVE'].[serviceName, desiredCount]"),
        ("CreateService", {**CLUSTER, "serviceName": "new", "taskDefinition": "$task", "desiredCount": 1}),
        ("UpdateService", {**CLUSTER, "service": "$service", "desiredCount": 3, "forceNewDeployment": True})),
    *cases("stepfunctions", ("ListStateMachines", {}), ("CreateStateMachine", machine("new"))),
    *cases("stepfunctions", ("DescribeStateMachine", {"stateMachineArn": "$machine"}, "definition"), ("UpdateStateMachine", {"stateMachineArn": "$machine", "definition": machine("flow", "Other")["definition"]})),
]
