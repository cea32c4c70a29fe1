# Where the trees come from. Any key here can be overridden in config.yaml; docs/reference.md says what each means.

treebanks:
  wsj: # Licensed, so it is never downloaded. Set `folder` to your copy.
    supply: the Penn Treebank 3 (LDC99T42), with its parsed/mrg/wsj/02 to 23
    folder: null
    share: false # Its text stays out of DVC and of the report.
    train: ["0[2-9]/*.mrg", "1[0-9]/*.mrg", "2[01]/*.mrg"]
    dev: ["22/*.mrg"]
    test: ["23/*.mrg"]
    trees: {train: 39832, dev: 1700, test: 2416} # As published. A different count causes a warning.

  # The paper added about 17 million machine-parsed trees, which are not public. Set `folder` to use your own.
  # Without a folder, `run` is also trained with a second seed. Both models parse the English side of `corpus`, and
  # the trees on which they agree are kept.
  wsj-semi:
    adds_to: wsj
    folder: null
    agreement: {run: parse-gold, corpus: wmt14-en-de, shards: 16}

  # The GENIA treebank (University of Tokyo; its annotations are CC BY 3.0): biomedical abstracts, in McClosky's split.
  # The published scores are on dev.trees, so that is our test set.
  genia:
    train: [genia/train.trees]
    dev: [genia/future_use.trees]
    test: [genia/dev.trees]
    trees: {train: 14326, dev: 1494, test: 1361}

  genia-semi:
    adds_to: genia
    agreement: {run: parse-gold, corpus: craft}

  craft-semi:
    adds_to: craft
    agreement: {run: parse-gold, corpus: multi30k-en-de}

  demo-trees: # Made by the grammar in src/aiayn/data/synthetic/grammar.py.
    synthetic: {train: 2000, dev: 100, test: 100, seed: 2}

  demo-trees-semi:
    adds_to: demo-trees
    agreement: {run: parse-gold, corpus: demo-en-de, sentences: 500, beam: 1}

  craft: # CRAFT 5.0.2 (University of Colorado, CC BY 3.0): 97 biomedical articles, in its official split.
    trees: {train: 18951, dev: 2780, test: 9099}
    train: [
      craft/11532192.tree, craft/11597317.tree, craft/11897010.tree, craft/12079497.tree, craft/12546709.tree,
      craft/12585968.tree, craft/12925238.tree, craft/14609438.tree, craft/14611657.tree, craft/14723793.tree,
      craft/14737183.tree, craft/15005800.tree, craft/15040800.tree, craft/15061865.tree, craft/15207008.tree,
      craft/15314655.tree, craft/15314659.tree, craft/15320950.tree, craft/15328533.tree, craft/15345036.tree,
      craft/15492776.tree, craft/15550985.tree, craft/15588329.tree, craft/15630473.tree, craft/15676071.tree,
      craft/15760270.tree, craft/15819996.tree, craft/15836427.tree, craft/15876356.tree, craft/15917436.tree,
      craft/15921521.tree, craft/15938754.tree, craft/16098226.tree, craft/16103912.tree, craft/16109169.tree,
      craft/16110338.tree, craft/16121255.tree, craft/16121256.tree, craft/16216087.tree, craft/16221973.tree,
      craft/16255782.tree, craft/16279840.tree, craft/16362077.tree, craft/16433929.tree, craft/16462940.tree,
      craft/16504143.tree, craft/16504174.tree, craft/16507151.tree, craft/16539743.tree, craft/16579849.tree,
      craft/16628246.tree, craft/16670015.tree, craft/16700629.tree, craft/16870721.tree, craft/17002498.tree,
      craft/17020410.tree, craft/17022820.tree, craft/17069463.tree, craft/17078885.tree, craft/17083276.tree]
    dev: [
      craft/17194222.tree, craft/17244351.tree, craft/17425782.tree, craft/17447844.tree, craft/17590087.tree,
      craft/17608565.tree, craft/17696610.tree]
    test: [
      craft/11319941.tree, craft/11604102.tree, craft/14624252.tree, craft/14675480.tree, craft/14691534.tree,
      craft/15018652.tree, craft/15070402.tree, craft/15238161.tree, craft/15328538.tree, craft/15560850.tree,
      craft/15615595.tree, craft/15619330.tree, craft/15784609.tree, craft/15850489.tree, craft/15882093.tree,
      craft/16026622.tree, craft/16027110.tree, craft/16410827.tree, craft/16517939.tree, craft/16611361.tree,
      craft/16787536.tree, craft/16800892.tree, craft/16968134.tree, craft/17029558.tree, craft/17201918.tree,
      craft/17206865.tree, craft/17465682.tree, craft/17503968.tree, craft/17565376.tree, craft/17677002.tree]

downloads:
  craft/11319941.tree: {bytes: 107598, sha256: 51e068fe455fd812eeeb273c303f749f40bdfcf5f1612bd67a2748aa1ac6cc60, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/11319941.tree"}
  craft/11532192.tree: {bytes: 132378, sha256: ebbc619e44561768d549baf97676f0384179d3a3a574a0b2945225ef34403ccd, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/11532192.tree"}
  craft/11597317.tree: {bytes: 45188, sha256: 3e2cea07f961e454ffb05944c49f7b865b13951726989a327d72b20baf34c4fb, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/11597317.tree"}
  craft/11604102.tree: {bytes: 64362, sha256: 85c4206bd32984c956e6054b24e3ab0dfcf019b57e9d661bf479028356b54718, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/11604102.tree"}
  craft/11897010.tree: {bytes: 50011, sha256: 7ab4a5b4b9771491b6710a328cfec1fa05f65cb42490290c72fc942edd58138d, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/11897010.tree"}
  craft/12079497.tree: {bytes: 70638, sha256: 0aae3f0b4697a22073df56f3c68987e00f481f8aeb9030579b4c0ee423420bfd, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/12079497.tree"}
  craft/12546709.tree: {bytes: 105669, sha256: f3193b8e061099e1b53ecd72f5c6e6072ee3e4210395800f84c9690ce3530d56, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/12546709.tree"}
  craft/12585968.tree: {bytes: 119335, sha256: fd051eba4167efdfac53264d61d512bdd213104490cb052e00d5591f8fd055ad, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/12585968.tree"}
  craft/12925238.tree: {bytes: 111448, sha256: 60a71940a9ee3d8c90442a255ac6920fce73a3ace816be952007b32c4f470a0e, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/12925238.tree"}
  craft/14609438.tree: {bytes: 84470, sha256: 5c807e84e836cafbddcf061a804d17ee3b2eb68c58425d46de12e0a7d265a0a9, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/14609438.tree"}
  craft/14611657.tree: {bytes: 167768, sha256: 292ef2ce9e25ed71c4a2bbe3fc996689650b4524479fd5dfdd8e98fe5227d5eb, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/14611657.tree"}
  craft/14624252.tree: {bytes: 151069, sha256: bd076124a0721ee651bb94b43693ec7bb42bd284295e15b403ccdbdc8ce62efe, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/14624252.tree"}
  craft/14675480.tree: {bytes: 141533, sha256: 6376a295c00c2c95caa802a4907ad023f87dbc3464e5032a1b009ab82896ed3e, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/14675480.tree"}
  craft/14691534.tree: {bytes: 174904, sha256: 543fb25aeb76275d97f123e9918410c2ebac5f8268a4a77e97a2d47f7ba3be24, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/14691534.tree"}
  craft/14723793.tree: {bytes: 73210, sha256: 3c62a0fda4cddfb83c9ef8d505dd37a4a4f27dda61f68e363f394ac8c9594734, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/14723793.tree"}
  craft/14737183.tree: {bytes: 198312, sha256: 87e51518c40d5d926a4b740bc82863632d3cd0989df8f36573f236d64f793959, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/14737183.tree"}
  craft/15005800.tree: {bytes: 159279, sha256: 80ac48887c13f5714d31b920cd2ac776172883da7c683710b111bace535c81bf, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15005800.tree"}
  craft/15018652.tree: {bytes: 41697, sha256: 992db6a8d0642ac86cdfe6737cb41c4269c3f370258fa94b00ba64a8a6418ec1, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15018652.tree"}
  craft/15040800.tree: {bytes: 196251, sha256: 1074b366b5c5e3f8eb56ed5fb72a684bcd7914467a16280495203c6c71754e9b, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15040800.tree"}
  craft/15061865.tree: {bytes: 96268, sha256: e583e75b7527131bbb86143cb89caaec6283833ead6b64666c53f7e32c3b104b, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15061865.tree"}
  craft/15070402.tree: {bytes: 128572, sha256: 1d43c32066a94fd3ae07f346a257308b45359c6e9fa23ffc5f2f72ad93436fea, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15070402.tree"}
  craft/15207008.tree: {bytes: 156345, sha256: 4cdade0e37078a56f2e247fe9da29f48aff87fbb857df7f45712e55129215e24, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15207008.tree"}
  craft/15238161.tree: {bytes: 188757, sha256: c8c5b7f2023feb47cce79fe0347df9a1a39d9506c46b1af725eaf03074618223, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15238161.tree"}
  craft/15314655.tree: {bytes: 123283, sha256: 9f1e3e12951ef1ea438b0362adedf98b9d2b956851d1f64bbd6b994d3f6759b3, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15314655.tree"}
  craft/15314659.tree: {bytes: 129447, sha256: 3053a313ccb94e3dbafe6a217078756de088159dfc2c2f3dd4345eff02062623, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15314659.tree"}
  craft/15320950.tree: {bytes: 108163, sha256: eed219cdacdf30bf6a768e51a55d14d3badd4378307171cb764b05ca7ed7c3fd, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15320950.tree"}
  craft/15328533.tree: {bytes: 79819, sha256: 2800495f5064fa39fdc84d4d5113c586ed9bed4fdaf104288650b89344b22654, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15328533.tree"}
  craft/15328538.tree: {bytes: 114866, sha256: 1a352b5361324c382a001561fd7e3d324bcd13d81dc05bc5e8c14efe2f42382e, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15328538.tree"}
  craft/15345036.tree: {bytes: 221388, sha256: da32b31d09fb86275342f1b11e72578e8266991f01558ad5afc7f5ade3d515eb, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15345036.tree"}
  craft/15492776.tree: {bytes: 196542, sha256: c31dd5905dd10a4ae3bf265ff4582f49cab7e1ccdc1a304e00d7502eb64e882e, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15492776.tree"}
  craft/15550985.tree: {bytes: 123728, sha256: 917fdd6a711ff16454dd91631d4a0bc050d0ae500bf67540ed910a6d7ff39e8a, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15550985.tree"}
  craft/15560850.tree: {bytes: 52553, sha256: 4d93d3908cc6e221fc4c7534c641b4e09bc5a91456335731881b9ef508f3836d, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15560850.tree"}
  craft/15588329.tree: {bytes: 116309, sha256: 419090f60b0a8dbeb0bf81af7fe2866430a63a334f54483599fb937ad14c9826, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15588329.tree"}
  craft/15615595.tree: {bytes: 107628, sha256: ec154f3e46c56b0d682aaaf010fc21269bd1228d5512c0851e00f5e28f028e46, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15615595.tree"}
  craft/15619330.tree: {bytes: 119188, sha256: b72cdfcc2b04b3d3cb2c91509592019e4ae700bad350f3d7154cd1e512854133, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15619330.tree"}
  craft/15630473.tree: {bytes: 213026, sha256: e5b05ef8a33d8304be9593eeffc87b1fe0d9892e871e8bc588a7f8d8d8d3c04e, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15630473.tree"}
  craft/15676071.tree: {bytes: 108802, sha256: a6311fe3513876d7435d513eb77de042e5b6b136826036c766bcd24e5e8f3dfa, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15676071.tree"}
  craft/15760270.tree: {bytes: 265752, sha256: 1f140d14a4c8de2153a45dfc4f7a0fd026647c3e397967b7fd723f7e3ea633b6, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15760270.tree"}
  craft/15784609.tree: {bytes: 102701, sha256: 204d4dfe4a8077711cadc4739819f274579dd85b7ecbf17d462b2667a2619aa1, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15784609.tree"}
  craft/15819996.tree: {bytes: 124254, sha256: 697ed3731ef35a2326ecdc9c461e63229ee01d8df061804fb8219b5aab80c57b, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15819996.tree"}
  craft/15836427.tree: {bytes: 169190, sha256: 84af966c7959a5a219c692a5f2ff3e24e72ffc871a4748b4f03849f1c2d51ffc, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15836427.tree"}
  craft/15850489.tree: {bytes: 114585, sha256: ee67e0b91f279d36bc179d7e9fd4dc3165072169ecfa99450530e314d1cfdb01, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15850489.tree"}
  craft/15876356.tree: {bytes: 93977, sha256: 6d02187f0518f0cc9a3ba23e0c9c56ba9b58c65774fda726f0e4ea7a50120669, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15876356.tree"}
  craft/15882093.tree: {bytes: 189644, sha256: 0efbfcec1cffef633d217200c6cd6d602e4bad944b132cfb23ebc3989a039268, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15882093.tree"}
  craft/15917436.tree: {bytes: 151068, sha256: aab87b7b6a26b60a7e102017ef558ef62117943eead4f2b3e4dde8aff1a8c0e2, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15917436.tree"}
  craft/15921521.tree: {bytes: 89106, sha256: a9480cb608c9b076620d7769c66fe3d3624277c3b8f94fbcf30c48a5a533c4c3, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15921521.tree"}
  craft/15938754.tree: {bytes: 101334, sha256: 21ec6b119517074c24874925af2b0344a8bb0da5067a26f5d7011422194692e8, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/15938754.tree"}
  craft/16026622.tree: {bytes: 104488, sha256: c4981aa0791a524a47e7b4c1b484c3e5fa460e61b4133715160b99f4ec6f31c3, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16026622.tree"}
  craft/16027110.tree: {bytes: 117814, sha256: 58d8f242c00d778cc642ff84b1c41ec62e7623390dac19f4ca063644087337ee, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16027110.tree"}
  craft/16098226.tree: {bytes: 97627, sha256: feccf993d4a25912178658b9cee7644f7e39c82d579a833a125b6290ea879262, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16098226.tree"}
  craft/16103912.tree: {bytes: 104424, sha256: 8356a2b2bc58b0c1bfa684408410a79d82382581b3d04150d5de2ac2c5f961ad, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16103912.tree"}
  craft/16109169.tree: {bytes: 111985, sha256: 8230089fc061c721434802809b2d8f5a82d0b05a48baee97da68bc98a53f31c5, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16109169.tree"}
  craft/16110338.tree: {bytes: 222298, sha256: 3bc0fc06e47148c422520731023ee49b5fdf6b8b1b267bdba3beba3115023e77, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16110338.tree"}
  craft/16121255.tree: {bytes: 134171, sha256: 6a3046e315650e45909c7b7fb8e0800c9e36f88e4ae4e7408b340ea92957fbda, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16121255.tree"}
  craft/16121256.tree: {bytes: 96598, sha256: dcb3a3789d3bae776eac5b842ef4b648f04c5a17ced125f8a1f25adb63bf348a, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16121256.tree"}
  craft/16216087.tree: {bytes: 224990, sha256: dbeddf638f9041f6c5c8955e7a094ac95e44c04ea91be4bd2ffce8832358ce22, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16216087.tree"}
  craft/16221973.tree: {bytes: 149401, sha256: ee4d7cee4764aba777595a52b1e81c604149c29fdfd7d8ffb3b09a1461f2e221, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16221973.tree"}
  craft/16255782.tree: {bytes: 81530, sha256: 03a6d34e293167025c30c791b7a1a4cc3c00711ebb60920284136e33cb7e6d76, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16255782.tree"}
  craft/16279840.tree: {bytes: 234236, sha256: d332eeb4bfb6f50cf4612c37577303b03a86854afaaf2897599f0590a2a3b16e, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16279840.tree"}
  craft/16362077.tree: {bytes: 163021, sha256: fb89406b9e1f0cabc210e72159486f89199b0dd8e36b088bb47365fc57edef33, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16362077.tree"}
  craft/16410827.tree: {bytes: 171225, sha256: 30b1b183ebb8da8ba1aa86b8dd85b24b578cb6a663304959dfa2be4833193001, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16410827.tree"}
  craft/16433929.tree: {bytes: 126552, sha256: ec7a24974df4afd8d1dc98fb99cd7cef2928383cac8b49a16eaa740cb8a4805a, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16433929.tree"}
  craft/16462940.tree: {bytes: 159943, sha256: c4b10869cf847c6b93751af2c7da459b85338b4868fb2751a0067aa05407a472, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16462940.tree"}
  craft/16504143.tree: {bytes: 95903, sha256: 18f69c23160365d43e1dc73553b8b7abc0b2122bf8684279cf84f8f72c51d1e1, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16504143.tree"}
  craft/16504174.tree: {bytes: 71738, sha256: 6d9871b529c16cabf44b08c7dffd77393a922996a4f884fa1ef799a78fad65cb, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16504174.tree"}
  craft/16507151.tree: {bytes: 64335, sha256: 169d69fa9e0dc6ca6b17474c80a9e5a2c46ad91b1c4d46d2c413d7ad36c0bd99, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16507151.tree"}
  craft/16517939.tree: {bytes: 95779, sha256: ee66c47ce87a71804221cc9c47242d6e597d4014e700c3e7e079e6f526f7a72c, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16517939.tree"}
  craft/16539743.tree: {bytes: 160810, sha256: de11be4d470dfa4a529f34595abd57d524836a01d75f1069c6bce875e6d08f55, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16539743.tree"}
  craft/16579849.tree: {bytes: 130444, sha256: 0fdf721d5b9b715ff47cc24a052e2ea626ce366cee554abf6e46cb0ec53ef434, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16579849.tree"}
  craft/16611361.tree: {bytes: 58060, sha256: 44eef3e45eb4f7a1733d1fa7e3d35b16b1b48031fcf10f68150140deda46dc73, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16611361.tree"}
  craft/16628246.tree: {bytes: 199371, sha256: 280b83f309f2b5cd364b10dbe03cd7fbab82fe961e3e62be9d285415f6067911, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16628246.tree"}
  craft/16670015.tree: {bytes: 175667, sha256: 0d35f18f5f726e5946815d3c7476831e00f0ae0179453a13334981c2478f2725, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16670015.tree"}
  craft/16700629.tree: {bytes: 140536, sha256: 5266ccdd8c637d6783960f72ce51cec257b67ce48306578acfdf9596d1965c6a, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16700629.tree"}
  craft/16787536.tree: {bytes: 124378, sha256: 7386a18f9b5b68e7eb468dc9743ee6662edce225b2bdb34997413d8bd8b81860, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16787536.tree"}
  craft/16800892.tree: {bytes: 159497, sha256: df8aa446e450af6bdcfb56d1ef1568fad64c0b100d5ae5c6ca03040a25b6a77f, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16800892.tree"}
  craft/16870721.tree: {bytes: 97621, sha256: 4dcc5a22d5d94bbecc27ee7d7263cf5d989ada7da4abe158ecc1686e8fdbd652, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16870721.tree"}
  craft/16968134.tree: {bytes: 196723, sha256: e247378f47e81fc0d460f37c1c879325ab56b6c874a4a8225cbc4d5c8f61e1a6, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/16968134.tree"}
  craft/17002498.tree: {bytes: 196498, sha256: 81e312385d0add0c88e945c7707453717d876a0c59d4eac0587b4fb7713ea56b, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17002498.tree"}
  craft/17020410.tree: {bytes: 115145, sha256: 4dfa82209bae4cda0ad6c0e7533d376221675f4dd80ef7a85d6bc1c98340c6c9, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17020410.tree"}
  craft/17022820.tree: {bytes: 124450, sha256: 3becb130531221df670e2e794b3b883ccf5a5c4e49b62793e1751ae1adde727f, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17022820.tree"}
  craft/17029558.tree: {bytes: 122725, sha256: 926b43e2f873e09eae504e419fd6cde768a273917b412a301c933ab137f20944, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17029558.tree"}
  craft/17069463.tree: {bytes: 174444, sha256: 8f984841b4d3d1486cd69267bdc47f2f0976e1402ba6658370aeee507d51f4d9, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17069463.tree"}
  craft/17078885.tree: {bytes: 107229, sha256: 4a73ecebffc47a2a27c4d91abe9508c58ae05c74648c5390f6cae2ab678d4a39, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17078885.tree"}
  craft/17083276.tree: {bytes: 139233, sha256: 351509641d10ef27872456ac99484ce0dc3e671905942e87b4e0fe6064b3aef8, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17083276.tree"}
  craft/17194222.tree: {bytes: 213883, sha256: 16478eebc27153cb7cf87a4cb00b074851a2a2e198d0a9d62d944c09f01c62b4, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17194222.tree"}
  craft/17201918.tree: {bytes: 145348, sha256: 839e37b416957929f31ef7eeee527a16ddd9538ebdbc7d43fe244117cb5c89ca, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17201918.tree"}
  craft/17206865.tree: {bytes: 131931, sha256: 4ab41e6607baf03b4e6f0abd3f707c110e992289e336c3c86d3b2cfc672af298, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17206865.tree"}
  craft/17244351.tree: {bytes: 97775, sha256: 7bf0e8e4a825be51226f66671fdf3a644e0e3a57000922821897e1a0252dd9b1, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17244351.tree"}
  craft/17425782.tree: {bytes: 136753, sha256: 52f3216be10335bb3224ffca42cf9c67ea07f6d40083d34ce04975100940292e, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17425782.tree"}
  craft/17447844.tree: {bytes: 176177, sha256: 7368344927d964008ac4bfd3ee1cc7eb0456e734634671b8226c85a826f7f539, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17447844.tree"}
  craft/17465682.tree: {bytes: 171079, sha256: cbe38418fc475672ed63f465718a05d7f41e5a0467655c85964b8721d94692f7, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17465682.tree"}
  craft/17503968.tree: {bytes: 157183, sha256: bd35b7282978a49bc3efa5509b9a683a3698ff08f9a9eb1fe483a2e6096080bf, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17503968.tree"}
  craft/17565376.tree: {bytes: 123157, sha256: 191d4fb98fcf8520e475626336517d36f2647bbab973219279af1ee074b2ecd4, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17565376.tree"}
  craft/17590087.tree: {bytes: 100961, sha256: 034dbb5cc1b0ae8fde1ce4be8f1bfdf9cf9767f4956bdf799bfc3448d53064a5, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17590087.tree"}
  craft/17608565.tree: {bytes: 224835, sha256: a4c523f74ced46ee3738d08b410fc25c55d14a181c1c686a5431dec35051f069, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17608565.tree"}
  craft/17677002.tree: {bytes: 133877, sha256: 9035312cd5bdb836025d0a5fbc90b2176b6b490a052297470601b3b42a2fa87b, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17677002.tree"}
  craft/17696610.tree: {bytes: 154532, sha256: c7cb894602da6810679e48946e067d717e65151890b1666cf6c485685c9821b1, url: "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT/2abe82b8bb8089448b84937d5f61d8c218011322/structural-annotation/treebank/penn/17696610.tree"}
  genia/dev.trees: {bytes: 581045, sha256: 02b7e39874331e89b59357da99f8fe551dc62ac2ae4fa6d9df255e13ae3c87f7, url: "https://raw.githubusercontent.com/allenai/genia-dependency-trees/a155b14b6e852f57cb1c8ef760d3f23a3ea60e6e/mclosky/dev.trees"}
  genia/future_use.trees: {bytes: 646080, sha256: 40b29badcfb9acc362bb37c4921945dd2d98891ec8bcbaf6a9cb69434ea49d55, url: "https://raw.githubusercontent.com/allenai/genia-dependency-trees/a155b14b6e852f57cb1c8ef760d3f23a3ea60e6e/mclosky/future_use.trees"}
  genia/train.trees: {bytes: 5976058, sha256: 551df1c7610791348e227ac71f7e21337e142d2383a111e775189f8dd3998e62, url: "https://raw.githubusercontent.com/allenai/genia-dependency-trees/a155b14b6e852f57cb1c8ef760d3f23a3ea60e6e/mclosky/train.trees"}
