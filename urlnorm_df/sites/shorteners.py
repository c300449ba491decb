"""Hosts whose links are codes that redirect, so that their keys say nothing of the page.

Model-labelled, and not complete. Services that have closed stay, since old data holds their links.
A host whose paths name the page, such as youtu.be, is left to a profile's rules.
"""

_FOR_ANYONE = """
    adf.ly amba.to app.link bc.vc bit.do bit.ly bitly.com bitly.ws bl.ink buff.ly cli.gs clck.ru
    cutt.ly dlvr.it eepurl.com fw.to goo.gl hubs.la hubs.li hubs.ly ht.ly htn.to ift.tt is.gd j.mp
    lihi.cc lihi1.cc lihi1.com lnk.to migre.me onelink.me ouo.io ow.ly owl.li p.tl page.link po.st
    ppt.cc pse.is qr.net rb.gy rebrand.ly reurl.cc s.id sh.st shar.es short.gy shorte.st shorturl.at
    shrtco.de snip.ly snipurl.com snurl.com soo.gd spr.ly su.pr surl.li t.ly t2m.io tiny.cc tiny.one
    tinyurl.com tny.im tr.im trib.al twurl.nl u.to ur0.link urx.nu ux.nu v.gd x.co x.gd zpr.io
"""
_OF_PLATFORMS = """
    1drv.ms a.co aka.ms amzn.asia amzn.eu amzn.to apple.co b23.tv bddy.me chng.it db.tt disq.us
    dwz.cn ebay.to etsy.me fb.me fb.watch flip.it forms.gle g.co goo.gle kck.st lin.ee lnkd.in
    me2.do msft.it naver.me pin.it qr.ae spoti.fi spotify.link t.cn t.co tmblr.co url.cn vk.cc
    vm.tiktok.com vt.tiktok.com wp.me
"""
_OF_PUBLISHERS = """
    abcn.ws aje.io apne.ws bbc.in bloom.bg cbsn.ws cnb.cx cnet.co cnn.it econ.st engt.co fxn.ws
    gu.com hill.cm huff.to lat.ms n.pr nbcnews.to nyp.st nyti.ms on.ft.com on.mash.to on.wsj.com
    politi.co reut.rs tcrn.ch ti.me usat.ly wapo.st yhoo.it
"""

SHORTENERS = sorted((_FOR_ANYONE + _OF_PLATFORMS + _OF_PUBLISHERS).split())
