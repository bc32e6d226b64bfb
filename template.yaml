AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: cloud-pilot, an MCP server through which AI agents operate a cloud without holding its keys

# The agent roles deny themselves this stack by name. So every resource is named cloud-pilot-STAGE-*,
# /cloud-pilot/STAGE/* or cloud-pilot/STAGE/*, and one with no name in its ARN has the tag cloud-pilot = STAGE.
# Each function has SkipBuild, because SAM's builder would drop the bundles' .pyc files.

# The linter does not see that SubnetsNeedSecurityGroups rules out an empty list.
Metadata: {cfn-lint: {config: {ignore_checks: [W1033]}}}

Parameters:
  Stage:
    Type: String
    Default: dev
    # With a hyphen, one stage's names could match another's patterns.
    AllowedPattern: "[a-z][a-z0-9]{0,15}"
    Description: The deployment's name. The stack must be called cloud-pilot-STAGE.
  AllowWrites:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether there is a role for agents' writes in this account. Each account's mode in the configuration must allow them too.
  ReadPolicyArns:
    Type: String
    Default: arn:aws:iam::aws:policy/ReadOnlyAccess
    Description: The managed policies of the role for agents' reads, separated by commas.
  WritePolicyArns:
    Type: String
    Default: arn:aws:iam::aws:policy/AdministratorAccess
    Description: The managed policies of the role for agents' writes. A permissions boundary limits whatever they grant.
  FurtherRoleArns:
    Type: String
    Default: ""
    Description: Existing roles that an agent may pass to a service or assume. It gains all that they can do.
  ExtraRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Roles that the configuration may name for an account, besides those of infra/agent-roles.yaml.
  SenderArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Roles in other accounts that may send to the submit queue. Each also needs an entry in the configuration's senders.
  CreateUserPool:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether there is an invitation-only Cognito pool for people to sign in to. Turning it off deletes its users.
  RequireMfa:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether the pool has each person set up an authenticator app.
  OtherEdgeUrls:
    Type: String
    Default: ""
    AllowedPattern: "(https://[a-z0-9.-]+(,https://[a-z0-9.-]+)*)?"
    ConstraintDescription: must be https:// addresses with no path, separated by commas
    Description: Addresses besides the HTTP API's to which the pool may send people back, such as your own domain or an edge on another cloud.
  RequestsPerSecond:
    Type: Number
    Default: 50
    MinValue: 1
    Description: The HTTP API's limit for all callers together, signed in or not.
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarms.
  LogDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731]
    Description: How long logs are kept. The audit log is in the bucket, and does not expire.
  CatalogRefresh:
    Type: String
    Default: ENABLED
    AllowedValues: [ENABLED, DISABLED]
    Description: Whether operations that a cloud adds become callable without an upgrade.
  PackageIndexUrl:
    Type: String
    Default: ""
    AllowedPattern: "[^@]*"
    Description: A mirror of PyPI for the catalog refresh. It can hold no password, since an environment is not secret.
  TofuImage:
    Type: String
    Default: ""
    # Whoever can push to the repository controls the runner, and the agent roles are denied repositories by this name.
    AllowedPattern: '(\d{12}\.dkr\.ecr\.[a-z0-9.-]+/cloud-pilot-[a-z0-9._/-]+(:[\w.-]+|@sha256:[0-9a-f]{64}))?'
    ConstraintDescription: must be an image with a tag or digest, in an ECR repository whose name starts with cloud-pilot-
    Description: The image that runs OpenTofu jobs, and builds the catalogs of clouds other than AWS. Without it the stack has no runner, network or drift schedule.
  TofuSubnetIds:
    Type: String
    Default: ""
    AllowedPattern: "(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?"
    Description: For a private state backend, your own subnets with a NAT gateway. The runner and the execute function both go there.
  TofuSecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: "(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?"
    Description: The security groups for TofuSubnetIds. They need no inbound rule.
  TofuStateBucket:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9.-]*"
    Description: The name of your own bucket for the s3 state backend. The agent roles are denied all of it.
  TofuStateTable:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9._-]*"
    Description: The name of that backend's lock table in this account, if it has one. The agent roles are denied it.
  TofuStateKeyArn:
    Type: String
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[a-z0-9-]+)?'
    Description: That bucket's KMS key, if it has one of your own. The agent roles are denied it.
  HostSubnetIds:
    Type: String
    Default: ""
    AllowedPattern: "(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?"
    Description: For private SSH hosts, your own subnets with a NAT gateway. The execute function goes there, in place of TofuSubnetIds.
  HostSecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: "(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?"
    Description: The security groups for HostSubnetIds. They need no inbound rule. Let them in at your hosts' SSH port.
  GoogleServiceAccountId:
    Type: String
    Default: ""
    AllowedPattern: "[0-9]*"
    Description: For an edge on Cloud Run, its service account's numeric id.
  AzureTenantId:
    Type: String
    Default: ""
    AllowedPattern: "([0-9a-f-]{36})?"
    Description: For an edge on Azure Functions, the Entra tenant's id.
  AzureAudience:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9:/._-]*"
    Description: For an edge on Azure Functions, the audience of its tokens.
  AzurePrincipalId:
    Type: String
    Default: ""
    AllowedPattern: "([0-9a-f-]{36})?"
    Description: For an edge on Azure Functions, its managed identity's object id.
  CreateAzureProvider:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: An account has one OIDC provider for a tenant. If it exists, say false and add the audience to it.

Rules:
  AzureNeedsAllThree:
    RuleCondition: !Not [!Equals [!Ref AzureTenantId, ""]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref AzureAudience, ""]], !Not [!Equals [!Ref AzurePrincipalId, ""]]]
        AssertDescription: AzureTenantId needs AzureAudience and AzurePrincipalId.
  SubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref TofuSubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref TofuSecurityGroupIds, ""]]
        AssertDescription: TofuSubnetIds needs TofuSecurityGroupIds.
  HostSubnetsNeedSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref HostSubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref HostSecurityGroupIds, ""]]
        AssertDescription: HostSubnetIds needs HostSecurityGroupIds.

Conditions:
  Writes: !Equals [!Ref AllowWrites, "true"]
  HasExtraRoles: !Not [!Equals [!Join ["", !Ref ExtraRoleArns], ""]]
  HasSenders: !Not [!Equals [!Join ["", !Ref SenderArns], ""]]
  Pool: !Equals [!Ref CreateUserPool, "true"]
  Mfa: !Equals [!Ref RequireMfa, "true"]
  HasOtherEdges: !Not [!Equals [!Ref OtherEdgeUrls, ""]]
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  Refreshes: !Equals [!Ref CatalogRefresh, ENABLED]
  HasIndex: !Not [!Equals [!Ref PackageIndexUrl, ""]]
  Tofu: !Not [!Equals [!Ref TofuImage, ""]]
  NewNetwork: !And [!Condition Tofu, !Equals [!Ref TofuSubnetIds, ""]]
  GivenNetwork: !And [!Condition Tofu, !Not [!Equals [!Ref TofuSubnetIds, ""]]]
  HostNetwork: !Not [!Equals [!Ref HostSubnetIds, ""]]
  ExecuteInNetwork: !Or [!Condition HostNetwork, !Condition GivenNetwork]
  HasStateBucket: !Not [!Equals [!Ref TofuStateBucket, ""]]
  HasStateTable: !Not [!Equals [!Ref TofuStateTable, ""]]
  HasStateKey: !Not [!Equals [!Ref TofuStateKeyArn, ""]]
  OnCloudRun: !Not [!Equals [!Ref GoogleServiceAccountId, ""]]
  OnAzure: !Not [!Equals [!Ref AzureTenantId, ""]]
  NewAzureProvider: !And [!Condition OnAzure, !Equals [!Ref CreateAzureProvider, "true"]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    MemorySize: 1024
    Tags: {cloud-pilot: !Ref Stage}
    Environment:
      Variables:
        POWERTOOLS_METRICS_NAMESPACE: !Sub cloud-pilot/${Stage}

Resources:

  # State. The table, the bucket and the key that opens them outlive the stack.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub cloud-pilot-${Stage}-records
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: sk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub cloud-pilot-${Stage}-${AWS::AccountId}-${AWS::Region}
      VersioningConfiguration: {Status: Enabled}
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      OwnershipControls: {Rules: [{ObjectOwnership: BucketOwnerEnforced}]}
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, Prefix: results/, NoncurrentVersionExpiration: {NoncurrentDays: 1}, ExpiredObjectDeleteMarker: true}
          - {Status: Enabled, Prefix: catalog/, NoncurrentVersionExpiration: {NoncurrentDays: 7}, ExpiredObjectDeleteMarker: true}
          # As far back as the table can be restored, since its large values are here.
          - {Status: Enabled, Prefix: records/, NoncurrentVersionExpiration: {NoncurrentDays: 35}, ExpiredObjectDeleteMarker: true}
          # A state's earlier versions are its only backup.
          - {Status: Enabled, Prefix: tofu/, NoncurrentVersionExpiration: {NoncurrentDays: 365}, ExpiredObjectDeleteMarker: true}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}
          - Sid: AuditIsNeverDeleted
            Effect: Deny
            Principal: "*"
            Action: [s3:DeleteObject, s3:DeleteObjectVersion]
            Resource: !Sub ${Bucket.Arn}/audit/*
          - Sid: AuditIsNeverOverwritten
            Effect: Deny
            Principal: "*"
            Action: s3:PutObject
            Resource: !Sub ${Bucket.Arn}/audit/*
            Condition: {"Null": {s3:if-none-match: "true"}}

  StoreKeySecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub cloud-pilot/${Stage}/store-key
      Description: Encrypts cloud-pilot's changes and signs its audit log. Never rotate it.
      GenerateSecretString: {PasswordLength: 64, ExcludePunctuation: true}

  ConfigSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub cloud-pilot/${Stage}/config
      Description: cloud-pilot's config.yaml.
      # A change to this line would overwrite the operator's configuration.
      SecretString: "{}"

  ApiKeySecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub cloud-pilot/${Stage}/api-key
      Description: Opens cloud-pilot until its configuration has keys or an issuer of its own.
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  Wiring:
    Type: AWS::SSM::Parameter
    # In an upgrade, earlier code would refuse a new key, and the edge's earlier rights would not open a new secret.
    DependsOn: [EdgeFunction]
    Properties:
      Name: !Sub /cloud-pilot/${Stage}/wiring
      Description: Where each part of this deployment finds the others.
      Type: String
      Value: !Sub
        - |
          {
            "stage": "${Stage}",
            "region": "${AWS::Region}",
            "url": "${Api.ApiEndpoint}",
            "table": "${Table}",
            "bucket": "${Bucket}",
            "submitQueue": "${SubmitQueue}",
            "setAsideQueue": "${SetAsideQueue}",
            "workQueue": "${WorkQueue}",
            "eventBus": "${Bus}",
            "searchFunction": "cloud-pilot-${Stage}-search",
            "executeFunction": "cloud-pilot-${Stage}-execute",
            "configSecret": "${ConfigSecret}",
            "storeKeySecret": "${StoreKeySecret}",
            "apiKeySecret": "${ApiKeySecret}",
            "userPool": "${PoolId}",
            "userPoolIssuer": "${PoolIssuer}",
            "userPoolClient": "${PoolClient}",
            "userPoolSecret": "${PoolSecret}",
            "readRole": "${AgentRoles.Outputs.ReadRoleArn}",
            "writeRole": "${WriteRole}",
            "tofuImage": "${TofuImage}",
            "tofuCluster": "${Cluster}",
            "tofuTask": "${Task}",
            "tofuSubnets": "${Subnets}",
            "tofuSecurityGroups": "${SecurityGroups}",
            "tofuPublicIp": ${PublicIp},
            "tofuStateBucket": "${TofuStateBucket}",
            "tofuStateTable": "${TofuStateTable}",
            "googleEdge": "${GoogleServiceAccountId}",
            "azureEdge": "${AzurePrincipalId}",
            "catalogTask": "${Catalogs}",
            "catalogRefresh": ${Refreshes}
          }
        - WriteRole: !If [Writes, !GetAtt AgentRoles.Outputs.WriteRoleArn, ""]
          PoolId: !If [Pool, !Ref UserPool, ""]
          PoolIssuer: !If [Pool, !GetAtt UserPool.ProviderURL, ""]
          PoolClient: !If [Pool, !Ref UserPoolClient, ""]
          PoolSecret: !If [Pool, !Ref UserPoolSecret, ""]
          Cluster: !If [Tofu, !Ref RunnerCluster, ""]
          Task: !If [Tofu, !Ref RunnerTask, ""]
          Catalogs: !If [Tofu, !Ref CatalogTask, ""]
          Refreshes: !If [Refreshes, "true", "false"]
          Subnets: !If [NewNetwork, !Sub "${FirstSubnet},${SecondSubnet}", !Ref TofuSubnetIds]
          SecurityGroups: !If [NewNetwork, !GetAtt RunnerSecurityGroup.GroupId, !Ref TofuSecurityGroupIds]
          PublicIp: !If [NewNetwork, "true", "false"]

  # People. Whoever can change the pool can make an approver, so no role of the stack has a right to it.

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: Pool
    Properties:
      UserPoolName: !Sub cloud-pilot-${Stage}-people
      UserPoolTags: {cloud-pilot: !Ref Stage}
      # The lowest with managed login.
      UserPoolTier: ESSENTIALS
      UsernameAttributes: [email]
      UsernameConfiguration: {CaseSensitive: false}
      AutoVerifiedAttributes: [email]
      UserAttributeUpdateSettings: {AttributesRequireVerificationBeforeUpdate: [email]}
      AccountRecoverySetting: {RecoveryMechanisms: [{Name: verified_email, Priority: 1}]}
      Policies: {PasswordPolicy: {MinimumLength: 14, TemporaryPasswordValidityDays: 7}}
      MfaConfiguration: !If [Mfa, "ON", OPTIONAL]
      EnabledMfas: [SOFTWARE_TOKEN_MFA]
      AdminCreateUserConfig:
        AllowAdminCreateUserOnly: true
        InviteMessageTemplate:
          EmailSubject: !Sub Your invitation to cloud-pilot (${Stage})
          EmailMessage: !Sub >-
            <p>Add ${Api.ApiEndpoint}/mcp to your AI client as an MCP server.
            Approvers decide on changes at ${Api.ApiEndpoint}/console</p>
            <p>Sign in as {username} within 7 days, with this temporary password:</p>
            <p>{####}</p>

  UserPoolDomain:
    Type: AWS::Cognito::UserPoolDomain
    Condition: Pool
    Properties:
      UserPoolId: !Ref UserPool
      # All of a region's customers share these names, and some words are barred from them. The stack's id has none.
      Domain: !Sub ["cloud-pilot-${Id}", {Id: !Select [2, !Split ["/", !Ref AWS::StackId]]}]
      ManagedLoginVersion: 2

  UserPoolClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: Pool
    Properties:
      UserPoolId: !Ref UserPool
      ClientName: !Sub cloud-pilot-${Stage}-edge
      GenerateSecret: true
      SupportedIdentityProviders: [COGNITO]
      AllowedOAuthFlowsUserPoolClient: true
      AllowedOAuthFlows: [code]
      AllowedOAuthScopes: [openid, email, profile]
      ExplicitAuthFlows: [ALLOW_USER_SRP_AUTH, ALLOW_REFRESH_TOKEN_AUTH]
      PreventUserExistenceErrors: ENABLED
      CallbackURLs: !Split
        - ","
        - !Sub
          - ${Urls}/signin/callback
          - Urls: !Join
              - /signin/callback,
              - !Split [",", !If [HasOtherEdges, !Sub "${Api.ApiEndpoint},${OtherEdgeUrls}", !GetAtt Api.ApiEndpoint]]

  # Managed login has no pages for a client without one.
  UserPoolBranding:
    Type: AWS::Cognito::ManagedLoginBranding
    Condition: Pool
    Properties: {UserPoolId: !Ref UserPool, ClientId: !Ref UserPoolClient, UseCognitoProvidedValues: true}

  UserPoolSecret:
    Type: AWS::SecretsManager::Secret
    Condition: Pool
    Properties:
      Name: !Sub cloud-pilot/${Stage}/pool-client
      Description: The secret with which the edge signs people in at the user pool.
      SecretString: !GetAtt UserPoolClient.ClientSecret

  Viewers:
    Type: AWS::Cognito::UserPoolGroup
    Condition: Pool
    Properties: {UserPoolId: !Ref UserPool, GroupName: viewers, Description: Their agents read.}

  Operators:
    Type: AWS::Cognito::UserPoolGroup
    Condition: Pool
    Properties: {UserPoolId: !Ref UserPool, GroupName: operators, Description: Their agents read and write.}

  Approvers:
    Type: AWS::Cognito::UserPoolGroup
    Condition: Pool
    Properties: {UserPoolId: !Ref UserPool, GroupName: approvers, Description: Operators who also decide on changes in the console.}

  # Queues and events

  SubmitQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub cloud-pilot-${Stage}-submit
      SqsManagedSseEnabled: true
      # Six times the function's timeout, as Lambda advises.
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt SetAsideQueue.Arn, maxReceiveCount: 5}

  SubmitQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasSenders
    Properties:
      Queues: [!Ref SubmitQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {AWS: !Ref SenderArns}, Action: sqs:SendMessage, Resource: !GetAtt SubmitQueue.Arn}

  SetAsideQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub cloud-pilot-${Stage}-set-aside
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  WorkQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub cloud-pilot-${Stage}-work.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt WorkDeadLetters.Arn, maxReceiveCount: 5}

  WorkDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub cloud-pilot-${Stage}-work-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Sub cloud-pilot-${Stage}-events

  # Rights that several roles share, and those to attach to your own people and systems

  AgentRoles:
    Type: AWS::Serverless::Application
    Properties:
      Location: infra/agent-roles.yaml
      Tags: {cloud-pilot: !Ref Stage}
      Parameters:
        Stage: !Ref Stage
        TrustedRoleArn: !GetAtt ExecuteRole.Arn
        RunnerRoleArn: !If [Tofu, !GetAtt RunnerRole.Arn, ""]
        ApiId: !Ref Api
        UserPoolId: !If [Pool, !Ref UserPool, ""]
        VpcId: !If [NewNetwork, !Ref Vpc, ""]
        TofuStateBucket: !Ref TofuStateBucket
        TofuStateTable: !Ref TofuStateTable
        TofuStateKeyArn: !Ref TofuStateKeyArn
        AllowWrites: !Ref AllowWrites
        ReadPolicyArns: !Ref ReadPolicyArns
        WritePolicyArns: !Ref WritePolicyArns
        FurtherRoleArns: !Ref FurtherRoleArns

  StatePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-state
      Path: !Sub /cloud-pilot/${Stage}/
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: ssm:GetParameter, Resource: !Sub "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/cloud-pilot/${Stage}/wiring"}
          - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: [!Ref ConfigSecret, !Ref StoreKeySecret]}
          - {Effect: Allow, Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:Query], Resource: !GetAtt Table.Arn}
          - {Effect: Allow, Action: [s3:GetObject, s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/records/*"}
          # Without it S3 answers "denied" for an object that does not exist.
          - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  EdgePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-edge
      Path: !Sub /cloud-pilot/${Stage}/
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: [!Ref ApiKeySecret, !If [Pool, !Ref UserPoolSecret, !Ref AWS::NoValue]]}
          - {Effect: Allow, Action: lambda:InvokeFunction, Resource: [!GetAtt SearchFunction.Arn, !GetAtt ExecuteFunction.Arn]}
          # The console stores hosts' credentials, and cannot read one back.
          - Effect: Allow
            Action: [secretsmanager:CreateSecret, secretsmanager:DeleteSecret]
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:cloud-pilot/${Stage}/hosts/*
          # The console shows the audit log and workspaces, never a state, and starts what is approved.
          - {Effect: Allow, Action: s3:GetObject, Resource: [!Sub "${Bucket.Arn}/audit/*", !Sub "${Bucket.Arn}/tofu/workspaces/*"]}
          - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt WorkQueue.Arn}
          - {Effect: Allow, Action: [s3:GetObject, s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/results/*"}
          - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/audit/records/*"}
          - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/catalog/*"}

  GatePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-gate
      Path: !Sub /cloud-pilot/${Stage}/
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: [s3:GetObject, s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/results/*"}
          - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/audit/records/*"}
          - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/catalog/*"}
          - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
          - Effect: Allow
            Action: sts:AssumeRole
            Resource:
              - !Sub arn:${AWS::Partition}:iam::*:role/cloud-pilot/${Stage}/cloud-pilot-${Stage}-read
              # It exists only in the accounts that have allowed writes.
              - !Sub arn:${AWS::Partition}:iam::*:role/cloud-pilot/${Stage}/cloud-pilot-${Stage}-write
          # For `auth: federation` to Azure. The token is of no use to any other party.
          - Effect: Allow
            Action: sts:GetWebIdentityToken
            Resource: "*"
            Condition:
              ForAllValues:StringEquals:
                sts:IdentityTokenAudience: ["api://AzureADTokenExchange", "api://AzureADTokenExchangeChina", "api://AzureADTokenExchangeUSGov"]
              "Null": {sts:IdentityTokenAudience: "false"}
              NumericLessThanEqualsIfExists: {sts:DurationSeconds: "900"}
          - !If [HasExtraRoles, {Effect: Allow, Action: sts:AssumeRole, Resource: !Ref ExtraRoleArns}, !Ref AWS::NoValue]

  # It edits workspaces and reads their state. Only the runner writes a state.
  WorkspacePolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: Tofu
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-workspaces
      Path: !Sub /cloud-pilot/${Stage}/
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: [s3:GetObject, s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/tofu/workspaces/*"}
          - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/tofu/state/*"}
          - !If
            - HasStateBucket
            - Effect: Allow
              Action: [s3:GetObject, s3:ListBucket]
              Resource: [!Sub "arn:${AWS::Partition}:s3:::${TofuStateBucket}", !Sub "arn:${AWS::Partition}:s3:::${TofuStateBucket}/*"]
            - !Ref AWS::NoValue
          - !If
            - HasStateTable
            - {Effect: Allow, Action: dynamodb:GetItem, Resource: !Sub "arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/${TofuStateTable}"}
            - !Ref AWS::NoValue
          - !If [HasStateKey, {Effect: Allow, Action: kms:Decrypt, Resource: !Ref TofuStateKeyArn}, !Ref AWS::NoValue]

  ApproverPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-approver
      Path: !Sub /cloud-pilot/${Stage}/
      Description: For people who run cloud-pilot approve, reject and audit. It holds the store key, so give it to no agent.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: ssm:GetParameter, Resource: !Sub "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/cloud-pilot/${Stage}/wiring"}
          - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: [!Ref ConfigSecret, !Ref StoreKeySecret]}
          - {Effect: Allow, Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:Query], Resource: !GetAtt Table.Arn}
          - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}
          - {Effect: Allow, Action: s3:GetObject, Resource: [!Sub "${Bucket.Arn}/records/*", !Sub "${Bucket.Arn}/audit/*"]}
          - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/audit/records/*"}
          - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt WorkQueue.Arn}

  CatalogPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-catalog
      Path: !Sub /cloud-pilot/${Stage}/
      Description: For people who run cloud-pilot catalog refresh. A catalog holds the access classes, so give it to no agent.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: ssm:GetParameter, Resource: !Sub "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/cloud-pilot/${Stage}/wiring"}
          - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}
          - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/catalog/*"}
          - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/catalog/latest.json"}
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject]
            Resource:
              - !Sub ${Bucket.Arn}/catalog/alibaba/*
              - !Sub ${Bucket.Arn}/catalog/azure/*
              - !Sub ${Bucket.Arn}/catalog/gcp/*
              - !Sub ${Bucket.Arn}/catalog/huawei/*

  SenderPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-sender
      Path: !Sub /cloud-pilot/${Stage}/
      Description: For systems that submit jobs to cloud-pilot.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: ssm:GetParameter, Resource: !Sub "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/cloud-pilot/${Stage}/wiring"}
          - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt SubmitQueue.Arn}

  # The HTTP API

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Sub cloud-pilot-${Stage}-api
      ProtocolType: HTTP
      Tags: {cloud-pilot: !Ref Stage}

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt EdgeFunction.Arn
      PayloadFormatVersion: "2.0"
      TimeoutInMillis: 30000

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: $default
      Target: !Sub integrations/${ApiIntegration}

  ApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      Tags: {cloud-pilot: !Ref Stage}
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestsPerSecond}
      # The path only: a query string can hold a sign-in's code.
      AccessLogSettings:
        DestinationArn: !GetAtt ApiLogs.Arn
        Format: >-
          {"time":"$context.requestTime","requestId":"$context.requestId","ip":"$context.identity.sourceIp",
          "method":"$context.httpMethod","path":"$context.path","status":"$context.status",
          "ms":"$context.responseLatency","error":"$context.integrationErrorMessage"}

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref EdgeFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-api", RetentionInDays: !Ref LogDays}

  # The edge signs callers in. It has no right to any managed cloud.

  EdgeFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-edge
      CodeUri: dist/bundles/edge
      Handler: functions.edge.handler
      Role: !GetAtt EdgeRole.Arn
      Timeout: 29
      LoggingConfig: {LogGroup: !Ref EdgeLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: edge, CLOUD_PILOT_DEPLOYMENT: !Ref Stage}

  EdgeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-edge
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref StatePolicy, !Ref EdgePolicy]
      Policies:
        - PolicyName: edge
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt EdgeLogs.Arn}

  EdgeLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-edge", RetentionInDays: !Ref LogDays}

  # Search reads the catalog, and nothing else.

  SearchFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-search
      CodeUri: dist/bundles/search
      Handler: functions.search.handler
      Role: !GetAtt SearchRole.Arn
      Timeout: 20
      LoggingConfig: {LogGroup: !Ref SearchLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: search, CLOUD_PILOT_BUCKET: !Ref Bucket}

  SearchRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-search
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: search
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt SearchLogs.Arn}
              - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn, Condition: {StringLike: {s3:prefix: catalog/*}}}
              - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/catalog/*"}

  SearchLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-search", RetentionInDays: !Ref LogDays}

  # Execute holds the gate. Only it and the runner can take the agent roles.

  ExecuteFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-execute
      CodeUri: dist/bundles/backend
      Handler: functions.execute.handler
      Role: !GetAtt ExecuteRole.Arn
      Timeout: 900
      MemorySize: 1769
      # The sweep queues again what never started, and nothing else may run twice.
      EventInvokeConfig: {MaximumRetryAttempts: 0}
      # It alone connects to hosts. It reads state too, so it must reach a private backend.
      VpcConfig: !If
        - ExecuteInNetwork
        - SubnetIds: !Split [",", !If [HostNetwork, !Ref HostSubnetIds, !Ref TofuSubnetIds]]
          SecurityGroupIds: !Split [",", !If [HostNetwork, !Ref HostSecurityGroupIds, !Ref TofuSecurityGroupIds]]
        - !Ref AWS::NoValue
      LoggingConfig: {LogGroup: !Ref ExecuteLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: execute, CLOUD_PILOT_DEPLOYMENT: !Ref Stage}

  ExecuteRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-execute
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref StatePolicy, !Ref GatePolicy, !If [Tofu, !Ref WorkspacePolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: execute
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt ExecuteLogs.Arn}
              - !If [Tofu, {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt WorkQueue.Arn}, !Ref AWS::NoValue]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:cloud-pilot/${Stage}/hosts/*
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:cloud-pilot/${Stage}/hcp-terraform-token-??????
              - !If
                - ExecuteInNetwork
                - Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                  # For Lambda itself: a call from the function's code carries this key.
                  Condition: {"Null": {lambda:SourceFunctionArn: "true"}}
                - !Ref AWS::NoValue

  ExecuteLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-execute", RetentionInDays: !Ref LogDays}

  # Intake turns a submitted message into a job, or sets it aside.

  IntakeFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-intake
      CodeUri: dist/bundles/backend
      Handler: functions.intake.handler
      Role: !GetAtt IntakeRole.Arn
      Timeout: 30
      LoggingConfig: {LogGroup: !Ref IntakeLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: intake, CLOUD_PILOT_DEPLOYMENT: !Ref Stage}

  IntakeTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt SubmitQueue.Arn
      FunctionName: !Ref IntakeFunction
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-intake
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref StatePolicy]
      Policies:
        - PolicyName: intake
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt IntakeLogs.Arn}
              - {Effect: Allow, Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes], Resource: !GetAtt SubmitQueue.Arn}
              - {Effect: Allow, Action: sqs:SendMessage, Resource: [!GetAtt WorkQueue.Arn, !GetAtt SetAsideQueue.Arn]}
              - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/audit/records/*"}
              - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}

  IntakeLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-intake", RetentionInDays: !Ref LogDays}

  # Dispatch starts each job of the work queue.

  DispatchFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-dispatch
      CodeUri: dist/bundles/backend
      Handler: functions.dispatch.handler
      Role: !GetAtt DispatchRole.Arn
      Timeout: 30
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref DispatchLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: dispatch, CLOUD_PILOT_DEPLOYMENT: !Ref Stage}

  DispatchTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt WorkQueue.Arn
      FunctionName: !Ref DispatchFunction
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  DispatchRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-dispatch
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: dispatch
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt DispatchLogs.Arn}
              - {Effect: Allow, Action: ssm:GetParameter, Resource: !Sub "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/cloud-pilot/${Stage}/wiring"}
              - {Effect: Allow, Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes], Resource: !GetAtt WorkQueue.Arn}
              - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !GetAtt ExecuteFunction.Arn}
        - !If
          - Tofu
          - PolicyName: runners
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: ecs:RunTask
                  # Every revision, since the wiring names the last one for up to a minute after an upgrade.
                  Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/cloud-pilot-${Stage}-runner:*
                  Condition: {ArnEquals: {ecs:cluster: !GetAtt RunnerCluster.Arn}}
                - {Effect: Allow, Action: ecs:DescribeTasks, Resource: !Sub "arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/${RunnerCluster}/*"}
                - Effect: Allow
                  Action: iam:PassRole
                  Resource: [!GetAtt RunnerRole.Arn, !GetAtt LauncherRole.Arn]
                  Condition: {StringEquals: {iam:PassedToService: ecs-tasks.amazonaws.com}}
          - !Ref AWS::NoValue

  DispatchLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-dispatch", RetentionInDays: !Ref LogDays}

  # Seal chains new audit records.

  SealFunction:
    Type: AWS::Serverless::Function
    # A schedule first fires as it is created.
    DependsOn: Wiring
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-seal
      CodeUri: dist/bundles/backend
      Handler: functions.seal.handler
      Role: !GetAtt SealRole.Arn
      Timeout: 300
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref SealLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: seal, CLOUD_PILOT_DEPLOYMENT: !Ref Stage}
      Events:
        Timer:
          Type: Schedule
          Properties: {Name: !Sub "cloud-pilot-${Stage}-seal", Schedule: rate(15 minutes)}

  SealRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-seal
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref StatePolicy]
      Policies:
        - PolicyName: seal
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt SealLogs.Arn}
              - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/audit/seals/*"}

  SealLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-seal", RetentionInDays: !Ref LogDays}

  # Sweep reports lost jobs, removes expired results, and starts the catalog task when one is missing or old.

  SweepFunction:
    Type: AWS::Serverless::Function
    DependsOn: Wiring
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-sweep
      CodeUri: dist/bundles/backend
      Handler: functions.sweep.handler
      Role: !GetAtt SweepRole.Arn
      Timeout: 120
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref SweepLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: sweep, CLOUD_PILOT_DEPLOYMENT: !Ref Stage}
      Events:
        Timer:
          Type: Schedule
          Properties: {Name: !Sub "cloud-pilot-${Stage}-sweep", Schedule: rate(5 minutes)}

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-sweep
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref StatePolicy]
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt SweepLogs.Arn}
              - {Effect: Allow, Action: [s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/results/*"}
              - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/audit/records/*"}
              - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
              - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt WorkQueue.Arn}
              - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/catalog/*.json"}
        - !If
          - Tofu
          - PolicyName: catalogs
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: ecs:RunTask
                  Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/cloud-pilot-${Stage}-catalog:*
                  Condition: {ArnEquals: {ecs:cluster: !GetAtt RunnerCluster.Arn}}
                - Effect: Allow
                  Action: iam:PassRole
                  Resource: [!GetAtt CatalogRole.Arn, !GetAtt LauncherRole.Arn]
                  Condition: {StringEquals: {iam:PassedToService: ecs-tasks.amazonaws.com}}
          - !Ref AWS::NoValue

  SweepLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-sweep", RetentionInDays: !Ref LogDays}

  # Refresh builds AWS's catalog from newer service models.

  RefreshFunction:
    Type: AWS::Serverless::Function
    DependsOn: Wiring
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-refresh
      CodeUri: dist/bundles/backend
      Handler: functions.refresh.handler
      Role: !GetAtt RefreshRole.Arn
      Timeout: 900
      MemorySize: 1769
      LoggingConfig: {LogGroup: !Ref RefreshLogs}
      Environment:
        Variables:
          POWERTOOLS_SERVICE_NAME: refresh
          CLOUD_PILOT_BUCKET: !Ref Bucket
          PIP_INDEX_URL: !If [HasIndex, !Ref PackageIndexUrl, !Ref AWS::NoValue]
      Events:
        Timer:
          Type: Schedule
          Properties: {Name: !Sub "cloud-pilot-${Stage}-refresh", Schedule: rate(1 day), State: !Ref CatalogRefresh}

  RefreshRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-refresh
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: refresh
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt RefreshLogs.Arn}
              - {Effect: Allow, Action: [s3:GetObject, s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/catalog/*"}
              - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  RefreshLogs:
    Type: AWS::Logs::LogGroup
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-refresh", RetentionInDays: !Ref LogDays}

  # A runner is a Fargate task that runs the OpenTofu jobs of one workspace.

  RunnerCluster:
    Type: AWS::ECS::Cluster
    Condition: Tofu
    Properties:
      ClusterName: !Sub cloud-pilot-${Stage}-runners
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  RunnerTask:
    Type: AWS::ECS::TaskDefinition
    Condition: Tofu
    Properties:
      Family: !Sub cloud-pilot-${Stage}-runner
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      RuntimePlatform: {OperatingSystemFamily: LINUX, CpuArchitecture: X86_64}
      # The AWS provider takes 1 GB for each of its aliases, and 1.3 GB of the 20 GB disk for each version.
      Cpu: "2048"
      Memory: "8192"
      TaskRoleArn: !GetAtt RunnerRole.Arn
      ExecutionRoleArn: !GetAtt LauncherRole.Arn
      ContainerDefinitions:
        - Name: runner
          Image: !Ref TofuImage
          # RunTask can replace the command, which is the job's id, but not this.
          EntryPoint: [python, -P, -m, cloud_pilot.worker]
          # Root, with the default capabilities, can put tofu in a chroot under a uid of its own.
          User: "0"
          LinuxParameters: {InitProcessEnabled: true}
          # The most that Fargate allows for saving the state.
          StopTimeout: 120
          Environment:
            - {Name: CLOUD_PILOT_DEPLOYMENT, Value: !Ref Stage}
            - {Name: AWS_REGION, Value: !Ref AWS::Region}
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref RunnerLogs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: tofu}

  RunnerRole:
    Type: AWS::IAM::Role
    Condition: Tofu
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-runner
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}
      ManagedPolicyArns: [!Ref StatePolicy, !Ref GatePolicy, !Ref WorkspacePolicy]
      Policies:
        - PolicyName: runner
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/tofu/modules/*"}
              - {Effect: Allow, Action: s3:PutObject, Resource: [!Sub "${Bucket.Arn}/tofu/state/*", !Sub "${Bucket.Arn}/tofu/kept/*"]}
              - {Effect: Allow, Action: s3:DeleteObject, Resource: !Sub "${Bucket.Arn}/tofu/state/*.tflock"}
              - !If [HasStateBucket, {Effect: Allow, Action: s3:PutObject, Resource: !Sub "arn:${AWS::Partition}:s3:::${TofuStateBucket}/*"}, !Ref AWS::NoValue]
              - !If [HasStateBucket, {Effect: Allow, Action: s3:DeleteObject, Resource: !Sub "arn:${AWS::Partition}:s3:::${TofuStateBucket}/*.tflock"}, !Ref AWS::NoValue]
              - !If
                - HasStateTable
                - Effect: Allow
                  Action: [dynamodb:PutItem, dynamodb:DeleteItem]
                  Resource: !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/${TofuStateTable}
                - !Ref AWS::NoValue
              - !If [HasStateKey, {Effect: Allow, Action: kms:GenerateDataKey, Resource: !Ref TofuStateKeyArn}, !Ref AWS::NoValue]

  # The catalog task builds the other clouds' catalogs. It parses downloads, so it has no secret and no right to AWS's.

  CatalogTask:
    Type: AWS::ECS::TaskDefinition
    Condition: Tofu
    Properties:
      Family: !Sub cloud-pilot-${Stage}-catalog
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      RuntimePlatform: {OperatingSystemFamily: LINUX, CpuArchitecture: X86_64}
      Cpu: "1024"
      Memory: "4096"
      TaskRoleArn: !GetAtt CatalogRole.Arn
      ExecutionRoleArn: !GetAtt LauncherRole.Arn
      ContainerDefinitions:
        - Name: runner
          Image: !Ref TofuImage
          EntryPoint: [python, -P, -m, cloud_pilot.catalog_task]
          User: "65534"
          LinuxParameters: {InitProcessEnabled: true}
          Environment:
            - {Name: CLOUD_PILOT_BUCKET, Value: !Ref Bucket}
            - {Name: AWS_REGION, Value: !Ref AWS::Region}
            - !If [HasIndex, {Name: PIP_INDEX_URL, Value: !Ref PackageIndexUrl}, !Ref AWS::NoValue]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref RunnerLogs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: catalog}

  CatalogRole:
    Type: AWS::IAM::Role
    Condition: Tofu
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-catalog
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}
      ManagedPolicyArns: [!Ref CatalogPolicy]

  # ECS pulls the image and writes the log with this role. The container cannot use it.
  LauncherRole:
    Type: AWS::IAM::Role
    Condition: Tofu
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-launcher
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}
      Policies:
        - PolicyName: launcher
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt RunnerLogs.Arn}
              - {Effect: Allow, Action: ecr:GetAuthorizationToken, Resource: "*"}
              - Effect: Allow
                Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Sub
                  - arn:${AWS::Partition}:ecr:*:${Account}:repository/cloud-pilot-*
                  - Account: !Select [0, !Split [".", !Ref TofuImage]]

  RunnerLogs:
    Type: AWS::Logs::LogGroup
    Condition: Tofu
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-runner", RetentionInDays: !Ref LogDays}

  # The runners' network. A public address for each task, with no inbound rule, saves a NAT gateway's idle cost.

  Vpc:
    Type: AWS::EC2::VPC
    Condition: NewNetwork
    Properties:
      CidrBlock: 10.255.0.0/22
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}, {Key: Name, Value: !Sub "cloud-pilot-${Stage}-runners"}]

  InternetGateway:
    Type: AWS::EC2::InternetGateway
    Condition: NewNetwork
    Properties:
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: NewNetwork
    Properties: {VpcId: !Ref Vpc, InternetGatewayId: !Ref InternetGateway}

  RouteTable:
    Type: AWS::EC2::RouteTable
    Condition: NewNetwork
    Properties:
      VpcId: !Ref Vpc
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  InternetRoute:
    Type: AWS::EC2::Route
    Condition: NewNetwork
    DependsOn: GatewayAttachment
    Properties: {RouteTableId: !Ref RouteTable, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref InternetGateway}

  FirstSubnet:
    Type: AWS::EC2::Subnet
    Condition: NewNetwork
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.255.0.0/23
      AvailabilityZone: !Select [0, !GetAZs ""]
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  FirstSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: NewNetwork
    Properties: {SubnetId: !Ref FirstSubnet, RouteTableId: !Ref RouteTable}

  SecondSubnet:
    Type: AWS::EC2::Subnet
    Condition: NewNetwork
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.255.2.0/23
      AvailabilityZone: !Select [1, !GetAZs ""]
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  SecondSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: NewNetwork
    Properties: {SubnetId: !Ref SecondSubnet, RouteTableId: !Ref RouteTable}

  RunnerSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: NewNetwork
    Properties:
      VpcId: !Ref Vpc
      GroupDescription: The runners of cloud-pilot. Nothing comes in.
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  # Drift gives the workspaces that are due for a check to runners.

  DriftFunction:
    Type: AWS::Serverless::Function
    Condition: Tofu
    DependsOn: Wiring
    Metadata: {SkipBuild: true}
    Properties:
      FunctionName: !Sub cloud-pilot-${Stage}-drift
      CodeUri: dist/bundles/backend
      Handler: functions.drift.handler
      Role: !GetAtt DriftRole.Arn
      Timeout: 120
      MemorySize: 512
      LoggingConfig: {LogGroup: !Ref DriftLogs}
      Environment:
        Variables: {POWERTOOLS_SERVICE_NAME: drift, CLOUD_PILOT_DEPLOYMENT: !Ref Stage}
      Events:
        Timer:
          Type: Schedule
          Properties: {Name: !Sub "cloud-pilot-${Stage}-drift", Schedule: rate(1 hour)}

  DriftRole:
    Type: AWS::IAM::Role
    Condition: Tofu
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-drift
      Path: !Sub /cloud-pilot/${Stage}/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [!Ref StatePolicy]
      Policies:
        - PolicyName: drift
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt DriftLogs.Arn}
              - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/audit/records/*"}
              - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt WorkQueue.Arn}

  DriftLogs:
    Type: AWS::Logs::LogGroup
    Condition: Tofu
    Properties: {LogGroupName: !Sub "cloud-pilot-${Stage}-drift", RetentionInDays: !Ref LogDays}

  # Edges on other clouds, which sign in with their workload's identity

  CloudRunEdgeRole:
    Type: AWS::IAM::Role
    Condition: OnCloudRun
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-edge-cloud-run
      Path: !Sub /cloud-pilot/${Stage}/
      ManagedPolicyArns: [!Ref StatePolicy, !Ref EdgePolicy]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Federated: accounts.google.com}
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              # For Google, IAM's `aud` is the token's azp, and `oaud` is its audience.
              StringEquals:
                accounts.google.com:sub: !Ref GoogleServiceAccountId
                accounts.google.com:aud: !Ref GoogleServiceAccountId
                accounts.google.com:oaud: !Sub cloud-pilot-${Stage}

  AzureProvider:
    Type: AWS::IAM::OIDCProvider
    Condition: NewAzureProvider
    # The linter does not see that AzureNeedsAllThree rules out an empty audience.
    Metadata: {cfn-lint: {config: {ignore_checks: [W1030]}}}
    Properties:
      Url: !Sub https://sts.windows.net/${AzureTenantId}/
      ClientIdList: [!Ref AzureAudience]
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]

  AzureEdgeRole:
    Type: AWS::IAM::Role
    Condition: OnAzure
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-edge-azure
      Path: !Sub /cloud-pilot/${Stage}/
      ManagedPolicyArns: [!Ref StatePolicy, !Ref EdgePolicy]
      # As text, because the condition's keys hold the tenant and CloudFormation substitutes only in values.
      AssumeRolePolicyDocument: !Sub
        - |
          {
            "Version": "2012-10-17",
            "Statement": [{
              "Effect": "Allow",
              "Principal": {"Federated": "${Provider}"},
              "Action": "sts:AssumeRoleWithWebIdentity",
              "Condition": {"StringEquals": {
                "sts.windows.net/${AzureTenantId}/:aud": "${AzureAudience}",
                "sts.windows.net/${AzureTenantId}/:sub": "${AzurePrincipalId}"
              }}
            }]
          }
        - Provider: !If
            - NewAzureProvider
            - !Ref AzureProvider
            - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/sts.windows.net/${AzureTenantId}/

  # Alarms and the dashboard

  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: !Sub cloud-pilot-${Stage}-alarms

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  ApiAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-api-errors
      AlarmDescription: The HTTP API answered 5xx. Read the edge's log.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  CrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-crashes
      AlarmDescription: A function crashed or timed out. The dashboard shows which.
      Metrics:
        - {Id: total, Expression: SUM(METRICS()), ReturnData: true}
        - Id: search
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SearchFunction}]}}
        - Id: execute
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref ExecuteFunction}]}}
        - Id: seal
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SealFunction}]}}
        - Id: sweep
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SweepFunction}]}}
        - Id: refresh
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref RefreshFunction}]}}
        - !If
          - Tofu
          - Id: drift
            ReturnData: false
            MetricStat: {Stat: Sum, Period: 300, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref DriftFunction}]}}
          - !Ref AWS::NoValue
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FaultAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-faults
      AlarmDescription: A call ended in internal_error. Read execute's log.
      Namespace: !Sub cloud-pilot/${Stage}
      MetricName: Faults
      Dimensions: [{Name: service, Value: execute}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  LostJobAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-lost-jobs
      AlarmDescription: A job stopped with its outcome unknown. Check its last write in the audit log.
      Namespace: !Sub cloud-pilot/${Stage}
      MetricName: LostJobs
      Dimensions: [{Name: service, Value: sweep}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RefreshAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-refresh-rejected
      AlarmDescription: A new catalog was rejected, and the old one is still in use. Read refresh's log.
      Namespace: !Sub cloud-pilot/${Stage}
      MetricName: RefreshRejected
      Dimensions: [{Name: service, Value: refresh}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  CatalogAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Tofu
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-catalog-failures
      AlarmDescription: The catalog task could not build a cloud's catalog. Read sweep's log.
      Namespace: !Sub cloud-pilot/${Stage}
      MetricName: CatalogFailures
      Dimensions: [{Name: service, Value: sweep}]
      Statistic: Sum
      Period: 900
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  SetAsideAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-set-aside
      AlarmDescription: Submitted messages were not run. They are in the set-aside queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt SetAsideQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadWorkAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub cloud-pilot-${Stage}-dead-work
      AlarmDescription: Jobs could not be started. Read dispatch's log, then redrive the work queue's dead letters.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt WorkDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub cloud-pilot-${Stage}-overview
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 12, "properties": {"title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Duration, p95", "region": "${AWS::Region}", "stat": "p95", "metrics": [
            ["AWS/Lambda", "Duration", "FunctionName", "${EdgeFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${SearchFunction}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${ExecuteFunction}"]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Crashes and timeouts", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Errors", "FunctionName", "${EdgeFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${SearchFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${ExecuteFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${IntakeFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${DispatchFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${SealFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${SweepFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "cloud-pilot-${Stage}-drift"],
            ["AWS/Lambda", "Errors", "FunctionName", "${RefreshFunction}"]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Throttles", "FunctionName", "${EdgeFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${SearchFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${ExecuteFunction}"]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Outcomes", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["cloud-pilot/${Stage}", "Refusals", "service", "execute"],
            ["cloud-pilot/${Stage}", "Faults", "service", "execute"],
            ["cloud-pilot/${Stage}", "Faults", "service", "edge"],
            ["cloud-pilot/${Stage}", "SetAside", "service", "intake"],
            ["cloud-pilot/${Stage}", "LostJobs", "service", "sweep"],
            ["cloud-pilot/${Stage}", "CatalogFailures", "service", "sweep"],
            ["cloud-pilot/${Stage}", "RefreshRejected", "service", "refresh"]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Waiting messages", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SubmitQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SetAsideQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WorkQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WorkDeadLetters.QueueName}"]]}}
        ]}

Outputs:
  McpUrl:
    Description: The address to give an MCP client.
    Value: !Sub ${Api.ApiEndpoint}/mcp
  ConsoleUrl:
    Description: Where approvers decide on changes.
    Value: !Sub ${Api.ApiEndpoint}/console
  UserPoolId:
    Condition: Pool
    Description: Holds the people whom `make invite` has invited.
    Value: !Ref UserPool
  ApiKeySecret:
    Description: Holds the first API key.
    Value: !Ref ApiKeySecret
  ConfigSecret:
    Description: Holds config.yaml.
    Value: !Ref ConfigSecret
  SubmitQueueUrl:
    Description: Takes jobs from other systems.
    Value: !Ref SubmitQueue
  SetAsideQueueUrl:
    Description: Holds the messages that were not run.
    Value: !Ref SetAsideQueue
  EventBus:
    Description: Carries the outcomes of submitted jobs, and drift.
    Value: !Ref Bus
  AlarmTopic:
    Description: Carries the alarms.
    Value: !Ref AlarmTopic
  ApproverPolicyArn:
    Description: Attach to the people who approve changes and read the audit log.
    Value: !Ref ApproverPolicy
  CatalogPolicyArn:
    Description: Attach to the people who publish a catalog from their own copy of a cloud's specs.
    Value: !Ref CatalogPolicy
  SenderPolicyArn:
    Description: Attach to the roles that submit jobs.
    Value: !Ref SenderPolicy
  ExecuteRoleArn:
    Description: The TrustedRoleArn for infra/agent-roles.yaml in member accounts.
    Value: !GetAtt ExecuteRole.Arn
  RunnerRoleArn:
    Condition: Tofu
    Description: The RunnerRoleArn for infra/agent-roles.yaml in member accounts.
    Value: !GetAtt RunnerRole.Arn
  CloudRunEdgeRoleArn:
    Condition: OnCloudRun
    Description: The role of the edge on Cloud Run.
    Value: !GetAtt CloudRunEdgeRole.Arn
  AzureEdgeRoleArn:
    Condition: OnAzure
    Description: The role of the edge on Azure Functions.
    Value: !GetAtt AzureEdgeRole.Arn
