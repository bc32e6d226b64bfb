AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  The roles with which cloud-pilot makes an agent's calls in this account, and the permissions boundary that keeps
  them away from cloud-pilot itself.

Parameters:
  Stage:
    Type: String
    Description: The stage of the deployment that will use these roles.
    AllowedPattern: "[a-z][a-z0-9]{0,15}"
  TrustedRoleArn:
    Type: String
    Description: The role of that deployment's execute function, with its path.
    AllowedPattern: 'arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+'
  RunnerRoleArn:
    Type: String
    Description: The role of its OpenTofu runner, if it has one. No one but these two can assume the roles.
    AllowedPattern: '(arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+)?'
    Default: ""
  AllowWrites:
    Type: String
    Description: Whether to create the write role.
    AllowedValues: ["false", "true"]
    Default: "false"
  ReadPolicyArns:
    Type: CommaDelimitedList
    Description: The managed policies of the read role.
    Default: arn:aws:iam::aws:policy/ReadOnlyAccess
  WritePolicyArns:
    Type: CommaDelimitedList
    Description: The managed policies of the write role. The boundary limits whatever they grant.
    Default: arn:aws:iam::aws:policy/AdministratorAccess
  FurtherRoleArns:
    Type: String
    Description: >-
      Existing roles that an agent may pass to a service or assume, separated by commas. They are outside the boundary,
      so an agent gains all that they can do.
    AllowedPattern: '(arn:[^,\s]+(,arn:[^,\s]+)*)?'
    Default: ""
  ApiId:
    Type: String
    Description: >-
      The id of the deployment's HTTP API, if that is in this account. AWS does not promise that an API's tag covers
      its routes and integrations.
    AllowedPattern: "[a-zA-Z0-9]*"
    Default: ""
  UserPoolId:
    Type: String
    Description: The id of a Cognito pool in this account that people sign in to. Whoever can change it can approve.
    AllowedPattern: '[\w-]*'
    Default: ""
  VpcId:
    Type: String
    Description: The id of the runners' VPC, if that is in this account. What AWS makes inside it has no tag.
    AllowedPattern: "[a-z0-9-]*"
    Default: ""
  TofuStateBucket:
    Type: String
    Description: The name of a bucket in this account that holds OpenTofu's state. Agents are denied it.
    AllowedPattern: "[a-z0-9.-]*"
    Default: ""
  TofuStateTable:
    Type: String
    Description: The name of that state's lock table. Agents are denied it.
    AllowedPattern: "[A-Za-z0-9._-]*"
    Default: ""
  TofuStateKeyArn:
    Type: String
    Description: That bucket's KMS key. Agents are denied it.
    AllowedPattern: '(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[a-z0-9-]+)?'
    Default: ""

Conditions:
  NoRunner: !Equals [!Ref RunnerRoleArn, ""]
  NoVpc: !Equals [!Ref VpcId, ""]
  NoStateBucket: !Equals [!Ref TofuStateBucket, ""]
  NoStateTable: !Equals [!Ref TofuStateTable, ""]
  NoStateKey: !Equals [!Ref TofuStateKeyArn, ""]
  NoApi: !Equals [!Ref ApiId, ""]
  NoUserPool: !Equals [!Ref UserPoolId, ""]
  Writes: !Equals [!Ref AllowWrites, "true"]
  NoFurtherRoles: !Equals [!Ref FurtherRoleArns, ""]

Resources:
  # IAM allows 6,144 characters here, not counting white space.
  Boundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub cloud-pilot-${Stage}-boundary
      Path: !Sub /cloud-pilot/${Stage}/
      Description: The most that an agent, or a role or user that it created, can do.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # The services that hand out access are allowed piece by piece, so an action that AWS adds later is refused.
          - Sid: OrdinaryWork
            Effect: Allow
            NotAction: [iam:*, organizations:*, account:*, controltower:*, sso:*, sso-directory:*, identitystore:*]
            Resource: "*"
          - Sid: ReadAccess
            Effect: Allow
            Action:
              - iam:Get*
              - iam:List*
              - iam:Simulate*
              - iam:GenerateCredentialReport
              - iam:GenerateServiceLastAccessedDetails
              - organizations:Describe*
              - organizations:List*
              - account:Get*
              - account:List*
              - controltower:Get*
              - controltower:List*
              - sso:Describe*
              - sso:Get*
              - sso:List*
              - identitystore:Describe*
              - identitystore:Get*
              - identitystore:List*
            Resource: "*"
          - Sid: AgentMade
            Effect: Allow
            Action: iam:*
            Resource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/agent-made/${Stage}/*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:user/agent-made/${Stage}/*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/agent-made/${Stage}/*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/agent-made/${Stage}/*
          - Sid: ForServices
            Effect: Allow
            Action:
              - iam:PassRole
              - iam:CreateServiceLinkedRole
              - iam:DeleteServiceLinkedRole
            Resource: "*"

          - Sid: OwnByName
            Effect: Deny
            Action: "*"
            # Joined and split, because moto, on which this is tested, keeps an AWS::NoValue in a list as null.
            Resource: !Split
              - ","
              - !Join
                - ""
                - - !Join
                    - ","
                    - - arn:*:cloudformation:*:*:stack/cloud-pilot-*
                      - arn:*:cloudformation:*:*:stack/StackSet-cloud-pilot-*
                      - arn:*:cloudformation:*:*:stack/aws-sam-cli-managed-*
                      - arn:*:cloudformation:*:*:stackset/cloud-pilot-*
                      - arn:*:cloudwatch:*:*:alarm:cloud-pilot-*
                      - arn:*:cloudwatch::*:dashboard/cloud-pilot-*
                      - arn:*:dynamodb:*:*:table/cloud-pilot-*
                      - arn:*:dynamodb::*:global-table/cloud-pilot-*
                      - arn:*:ecr:*:*:repository/cloud-pilot-*
                      - arn:*:ecs:*:*:cluster/cloud-pilot-*
                      - arn:*:ecs:*:*:service/cloud-pilot-*
                      - arn:*:ecs:*:*:task/cloud-pilot-*
                      - arn:*:ecs:*:*:task-definition/cloud-pilot-*
                      - arn:*:events:*:*:event-bus/cloud-pilot-*
                      - arn:*:events:*:*:rule/cloud-pilot-*
                      - arn:*:iam::*:oidc-provider/sts.windows.net/*
                      - arn:*:iam::*:policy/cloud-pilot/*
                      - arn:*:iam::*:role/cloud-pilot/*
                      - arn:*:iam::*:role/cloud-pilot-*
                      - arn:*:lambda:*:*:function:cloud-pilot-*
                      - arn:*:logs:*:*:log-group:/aws/*/cloud-pilot-*
                      - arn:*:logs:*:*:log-group:/cloud-pilot/*
                      - arn:*:logs:*:*:log-group:cloud-pilot-*
                      - arn:*:s3:::cloud-pilot-*
                      - arn:*:s3:::aws-sam-cli-managed-*
                      - arn:*:scheduler:*:*:schedule*/cloud-pilot-*
                      - arn:*:secretsmanager:*:*:secret:cloud-pilot/*
                      - arn:*:sns:*:*:cloud-pilot-*
                      - arn:*:sqs:*:*:cloud-pilot-*
                      - arn:*:ssm:*:*:parameter/cloud-pilot
                      - arn:*:ssm:*:*:parameter/cloud-pilot/*
                  - !If [NoApi, "", !Sub ",arn:*:apigateway:*::/apis/${ApiId}*"]
                  - !If [NoUserPool, "", !Sub ",arn:*:cognito-idp:*:*:userpool/${UserPoolId}"]
                  - !If [NoStateBucket, "", !Sub ",arn:*:s3:::${TofuStateBucket}"]
                  - !If [NoStateBucket, "", !Sub ",arn:*:s3:::${TofuStateBucket}/*"]
                  - !If [NoStateTable, "", !Sub ",arn:*:dynamodb:*:*:table/${TofuStateTable}"]
                  - !If [NoStateTable, "", !Sub ",arn:*:dynamodb:*:*:table/${TofuStateTable}/*"]
                  - !If [NoStateTable, "", !Sub ",arn:*:dynamodb::*:global-table/${TofuStateTable}"]
                  - !If [NoStateKey, "", !Sub ",${TofuStateKeyArn}"]
          # An API, a user pool, an event source mapping and the parts of a network have generated ids in their ARNs.
          - Sid: OwnByTag
            Effect: Deny
            Action: "*"
            Resource: "*"
            Condition: {"Null": {aws:ResourceTag/cloud-pilot: "false"}}
          - Sid: TheTag
            Effect: Deny
            Action: "*"
            Resource: "*"
            Condition: {ForAnyValue:StringEqualsIgnoreCase: {aws:TagKeys: cloud-pilot}}
          - Sid: OwnTriggers
            Effect: Deny
            Action: lambda:*
            Resource: "*"
            Condition: {ArnLike: {lambda:FunctionArn: "arn:*:lambda:*:*:function:cloud-pilot-*"}}
          - Sid: OwnNetwork
            Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition: {ArnLike: {ec2:Vpc: !If [NoVpc, "arn:*:ec2:*:*:vpc/none", !Sub "arn:*:ec2:*:*:vpc/${VpcId}"]}}
          - Sid: OwnMetrics
            Effect: Deny
            Action: cloudwatch:PutMetricData
            Resource: "*"
            Condition: {StringLike: {cloudwatch:namespace: cloud-pilot/*}}
          # A recursive read is authorised for the path that it starts from, and not for what it returns.
          - Sid: AllParameters
            Effect: Deny
            Action: ssm:GetParametersByPath
            NotResource: arn:*:ssm:*:*:parameter/?*
            Condition: {StringEqualsIgnoreCase: {ssm:Recursive: "true"}}
          # These name no resource, or act with rights that are not the caller's.
          - Sid: Unbounded
            Effect: Deny
            Action:
              - cloudformation:CreateStackInstances
              - cloudformation:CreateStackSet
              - cloudformation:DeleteStackInstances
              - cloudformation:UpdateStackInstances
              - cloudformation:UpdateStackSet
              - ecr:PutRegistryPolicy
              - events:PutPermission
              - events:RemovePermission
              - logs:Link
              - logs:PutAccountPolicy
              - secretsmanager:BatchGetSecretValue
              - sts:AssumeRoot
            Resource: "*"

          - Sid: NeedsBoundary
            Effect: Deny
            Action:
              - iam:AttachRolePolicy
              - iam:AttachUserPolicy
              - iam:CreateRole
              - iam:CreateUser
              - iam:PutRolePermissionsBoundary
              - iam:PutRolePolicy
              - iam:PutUserPermissionsBoundary
              - iam:PutUserPolicy
              - iam:UpdateAssumeRolePolicy
            Resource: "*"
            Condition:
              StringNotEquals:
                iam:PermissionsBoundary: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/cloud-pilot/${Stage}/cloud-pilot-${Stage}-boundary
          - Sid: KeepsBoundary
            Effect: Deny
            Action: [iam:DeleteRolePermissionsBoundary, iam:DeleteUserPermissionsBoundary, iam:UpdateUser]
            Resource: "*"
          - Sid: OtherRoles
            Effect: Deny
            Action: [iam:PassRole, sts:AssumeRole]
            NotResource: !Split
              - ","
              - !Join
                - ""
                - - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/agent-made/${Stage}/*
                  - !Sub ",arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/*"
                  - !If [NoFurtherRoles, "", !Sub ",${FurtherRoleArns}"]

  ReadRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-read
      Path: !Sub /cloud-pilot/${Stage}/
      Description: Makes an agent's reads.
      ManagedPolicyArns: !Ref ReadPolicyArns
      PermissionsBoundary: !Ref Boundary
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]
      # A role named as the principal would have to exist first, and would lose the trust if it were ever recreated.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS: !Sub
                - arn:${AWS::Partition}:iam::${Account}:root
                - Account: !Select [4, !Split [":", !Ref TrustedRoleArn]]
            Condition: {ArnEquals: {aws:PrincipalArn: !If [NoRunner, [!Ref TrustedRoleArn], [!Ref TrustedRoleArn, !Ref RunnerRoleArn]]}}

  WriteRole:
    Type: AWS::IAM::Role
    Condition: Writes
    Properties:
      RoleName: !Sub cloud-pilot-${Stage}-write
      Path: !Sub /cloud-pilot/${Stage}/
      Description: Makes an agent's writes, and their dry runs.
      ManagedPolicyArns: !Ref WritePolicyArns
      PermissionsBoundary: !Ref Boundary
      Tags: [{Key: cloud-pilot, Value: !Ref Stage}]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS: !Sub
                - arn:${AWS::Partition}:iam::${Account}:root
                - Account: !Select [4, !Split [":", !Ref TrustedRoleArn]]
            Condition: {ArnEquals: {aws:PrincipalArn: !If [NoRunner, [!Ref TrustedRoleArn], [!Ref TrustedRoleArn, !Ref RunnerRoleArn]]}}

Outputs:
  ReadRoleArn:
    Value: !GetAtt ReadRole.Arn
  WriteRoleArn:
    Description: Empty unless AllowWrites is true.
    Value: !If [Writes, !GetAtt WriteRole.Arn, ""]
