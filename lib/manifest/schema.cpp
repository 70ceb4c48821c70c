#include "lib/manifest/schema.hpp"

#include <map>

namespace etcdboot::manifest {
namespace {

// `Type=` starts a type, and `+Type` takes over the fields of one above. A field is `name:type`, or `name` for text.
// `[type]` is a list and `{type}` a map. `/key` marks a list that merges, and `!` a field that must be set.
//
// The plain types are text, bool, int32, int64, count (an int32 from 0), port, portOrName, portName, label (a DNS
// label), quantity, time, any, `One|Of|These`, and api: what names an object that only the API server has.
constexpr const char* pod_table = R"(
Pod= apiVersion:v1|! kind:Pod|! metadata:Metadata! spec:Spec! status:Status
Status=
Metadata= name generateName namespace selfLink uid resourceVersion generation:int64 creationTimestamp:time
  deletionTimestamp:time deletionGracePeriodSeconds:int64 labels:{text} annotations:{text}
  ownerReferences:[Owner]/uid finalizers:[text]/ managedFields:[any]
Owner= apiVersion! kind! name! uid! controller:bool blockOwnerDeletion:bool

Spec= containers:[Container]/name! initContainers:[Container]/name ephemeralContainers:[Container]/name
  volumes:[Volume]/name restartPolicy:Always|OnFailure|Never terminationGracePeriodSeconds:int64
  activeDeadlineSeconds:count dnsPolicy:ClusterFirst|ClusterFirstWithHostNet|Default|None dnsConfig:Dns
  nodeSelector:{text} nodeName hostNetwork:bool hostPID:bool hostIPC:bool hostUsers:bool shareProcessNamespace:bool
  securityContext:PodSecurity hostname:label subdomain:label hostnameOverride setHostnameAsFQDN:bool
  hostAliases:[HostAlias]/ip affinity:Affinity schedulerName tolerations:[Toleration] priorityClassName priority:int32
  preemptionPolicy:Never|PreemptLowerPriority topologySpreadConstraints:[Spread]/topologyKey
  schedulingGates:[Named]/name readinessGates:[ReadinessGate] runtimeClassName enableServiceLinks:bool os:Named
  overhead:{quantity} resources:Resources automountServiceAccountToken:bool serviceAccountName:api serviceAccount:api
  imagePullSecrets:[api]/name resourceClaims:[api]/name
Named= name!
Dns= nameservers:[text] searches:[text] options:[Pair]
Pair= name! value
HostAlias= ip! hostnames:[text]
ReadinessGate= conditionType!
Toleration= key operator:Exists|Equal|Lt|Gt value effect:NoSchedule|PreferNoSchedule|NoExecute tolerationSeconds:int64
Spread= maxSkew:count! topologyKey! whenUnsatisfiable:DoNotSchedule|ScheduleAnyway! labelSelector:Selector
  minDomains:count nodeAffinityPolicy:Honor|Ignore nodeTaintsPolicy:Honor|Ignore matchLabelKeys:[text]
Selector= matchLabels:{text} matchExpressions:[Requirement]
Requirement= key! operator:In|NotIn|Exists|DoesNotExist|Gt|Lt! values:[text]
Affinity= nodeAffinity:NodeAffinity podAffinity:PodAffinity podAntiAffinity:PodAffinity
NodeAffinity= requiredDuringSchedulingIgnoredDuringExecution:NodeTerms
  preferredDuringSchedulingIgnoredDuringExecution:[WeightedNodeTerm]
NodeTerms= nodeSelectorTerms:[NodeTerm]!
NodeTerm= matchExpressions:[Requirement] matchFields:[Requirement]
WeightedNodeTerm= weight:count! preference:NodeTerm
PodAffinity= requiredDuringSchedulingIgnoredDuringExecution:[PodTerm]
  preferredDuringSchedulingIgnoredDuringExecution:[WeightedPodTerm]
PodTerm= topologyKey! labelSelector:Selector namespaceSelector:Selector namespaces:[text] matchLabelKeys:[text]
  mismatchLabelKeys:[text]
WeightedPodTerm= weight:count! podAffinityTerm:PodTerm!

Security= runAsUser:count runAsGroup:count runAsNonRoot:bool seLinuxOptions:SeLinux windowsOptions:Windows
  seccompProfile:Profile appArmorProfile:Profile
PodSecurity= +Security fsGroup:count fsGroupChangePolicy:OnRootMismatch|Always supplementalGroups:[count]
  supplementalGroupsPolicy:Merge|Strict sysctls:[Pair] seLinuxChangePolicy:Recursive|MountOption
ContainerSecurity= +Security capabilities:Capabilities privileged:bool readOnlyRootFilesystem:bool
  allowPrivilegeEscalation:bool procMount:Default|Unmasked
SeLinux= user role type level
Windows= gmsaCredentialSpecName gmsaCredentialSpec runAsUserName hostProcess:bool
Profile= type:RuntimeDefault|Unconfined|Localhost! localhostProfile
Capabilities= add:[text] drop:[text]

Container= name:label! image! imagePullPolicy:Always|IfNotPresent|Never command:[text] args:[text] workingDir
  ports:[Port]/containerPort env:[Variable]/name envFrom:[api] resources:Resources resizePolicy:[ResizePolicy]
  restartPolicy:Always|OnFailure|Never restartPolicyRules:[RestartRule] volumeMounts:[Mount]/mountPath
  volumeDevices:[api]/devicePath livenessProbe:Probe readinessProbe:Probe startupProbe:Probe lifecycle:Lifecycle
  terminationMessagePath terminationMessagePolicy:File|FallbackToLogsOnError securityContext:ContainerSecurity
  stdin:bool stdinOnce:bool tty:bool
Port= name:portName containerPort:port! hostPort:count hostIP protocol:TCP|UDP|SCTP
Variable= name! value valueFrom:ValueSource
ValueSource= fieldRef:FieldRef resourceFieldRef:ResourceRef fileKeyRef:FileKeyRef configMapKeyRef:api secretKeyRef:api
FieldRef= apiVersion:v1| fieldPath!
ResourceRef= containerName resource! divisor:quantity
FileKeyRef= volumeName! path! key! optional:bool
Resources= limits:{quantity} requests:{quantity} claims:[api]
ResizePolicy= resourceName:cpu|memory! restartPolicy:NotRequired|RestartContainer!
RestartRule= action! exitCodes:ExitCodes
ExitCodes= operator:In|NotIn! values:[int32]
Mount= name! mountPath! readOnly:bool recursiveReadOnly:Disabled|IfPossible|Enabled subPath subPathExpr
  mountPropagation:None|HostToContainer|Bidirectional
Action= exec:Exec httpGet:HttpGet tcpSocket:TcpSocket
Probe= +Action grpc:Grpc initialDelaySeconds:count timeoutSeconds:count periodSeconds:count successThreshold:count
  failureThreshold:count terminationGracePeriodSeconds:count
Lifecycle= postStart:Hook preStop:Hook stopSignal
Hook= +Action sleep:Sleep
Exec= command:[text]!
HttpGet= host path port:portOrName! scheme:HTTP|HTTPS httpHeaders:[Pair]
TcpSocket= host port:portOrName!
Grpc= port:port! service
Sleep= seconds:count

Volume= name:label! hostPath:HostPath emptyDir:EmptyDir downwardAPI:DownwardVolume projected:Projected image:Image
  nfs:Nfs iscsi:Iscsi fc:FibreChannel rbd:Rbd cephfs:CephFs flexVolume:Flex gitRepo:GitRepo
  awsElasticBlockStore:any azureDisk:any cinder:any flocker:any gcePersistentDisk:any photonPersistentDisk:any
  portworxVolume:any quobyte:any scaleIO:any storageos:any vsphereVolume:any
  secret:api configMap:api persistentVolumeClaim:api ephemeral:api csi:api azureFile:api glusterfs:api
HostPath= path! type:DirectoryOrCreate|Directory|FileOrCreate|File|Socket|CharDevice|BlockDevice
EmptyDir= medium sizeLimit:quantity
Downward= items:[DownwardFile]
DownwardVolume= +Downward defaultMode:count
DownwardFile= path! fieldRef:FieldRef resourceFieldRef:ResourceRef mode:count
Projected= sources:[Projection] defaultMode:count
Projection= downwardAPI:Downward secret:api configMap:api serviceAccountToken:api clusterTrustBundle:api
  podCertificate:api
Image= reference! pullPolicy:Always|IfNotPresent|Never
Nfs= server! path! readOnly:bool
Disk= fsType readOnly:bool
Iscsi= +Disk targetPortal! iqn! lun:count iscsiInterface portals:[text] chapAuthDiscovery:bool chapAuthSession:bool
  initiatorName secretRef:api
FibreChannel= +Disk targetWWNs:[text] lun:count wwids:[text]
Rbd= +Disk monitors:[text]! image! pool user keyring secretRef:api
CephFs= monitors:[text]! path user secretFile readOnly:bool secretRef:api
Flex= +Disk driver! options:{text} secretRef:api
GitRepo= repository! revision directory
)";

using Fields = std::map<std::string, Field, std::less<>>;

Field parse_field(std::string_view written) {
  const auto parts = text::cut(written, "/");
  Field field{parts.before.empty() ? "text" : parts.before, Field::Shape::one, false, parts.found, parts.after};
  if (field.type.starts_with('[') || field.type.starts_with('{')) {
    field.shape = field.type.starts_with('[') ? Field::Shape::list : Field::Shape::map;
    field.type = field.type.substr(1, field.type.size() - 2);
  }
  return field;
}

const Fields& fields_of(const Field& parent) {
  static const auto types = [] {
    std::map<std::string, Fields> all;
    std::string type;
    for (const auto& word : text::words(pod_table)) {
      if (word.ends_with('=')) {
        type = word.substr(0, word.size() - 1);
      } else if (word.starts_with('+')) {
        all[type] = all.at(word.substr(1));
      } else {
        const auto pair = text::cut(text::cut(word, "!").before, ":");
        (all[type][pair.before] = parse_field(pair.after)).is_required = word.ends_with('!');
      }
    }
    return all;
  }();
  static const Fields none;
  const auto found = types.find(parent.type);
  return found != types.end() ? found->second : none;
}

}  // namespace

const Field& pod_field() {
  static const Field pod{"Pod"};
  return pod;
}

const Field* find_field(const Field* parent, std::string_view name) {
  if (parent == nullptr) return nullptr;
  const auto& fields = fields_of(*parent);
  const auto found = fields.find(name);
  return found != fields.end() ? &found->second : nullptr;
}

Strings field_names(const Field& parent) {
  Strings names;
  for (const auto& field : fields_of(parent)) names.push_back(field.first);
  return names;
}

}  // namespace etcdboot::manifest
